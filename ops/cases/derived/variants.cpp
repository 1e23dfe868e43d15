#include "ops/cases/derived/variants.hpp"

#include <map>
#include <set>

namespace test_ops {
namespace {

struct Options {
  std::string types;
  /// Each that is not at its default.
  std::vector<std::string> others;
};

/// Of a number, only that it is set: sizes are for the rules to choose.
Options options_of(Case subject, const std::vector<std::string>& defaults) {
  Options options;
  const Fields fields = fields_of(subject);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    const std::string value = field.text();
    const bool is_number = std::holds_alternative<float*>(field.value) ||
                           (!field.integers().empty() && field.choices.empty());
    if (std::holds_alternative<Type*>(field.value)) {
      options.types += value + " ";
    } else if (value != defaults[i] && !(is_number && field.shown == Shown::always)) {
      options.others.push_back(std::string(field.name) + (is_number ? "" : "=" + value));
    }
  }
  return options;
}

/// Kernels that are compiled for a few head sizes have the powers of two among them.
bool has_common_head_sizes(Case subject) {
  return std::ranges::all_of(fields_of(subject), [](const Field& field) {
    return !field.compiled_in || field.number() == 64 || field.number() == 128 ||
           field.number() == 16 || field.number() == 1;
  });
}

}  // namespace

std::vector<Variant> variants_among(const std::vector<Case>& cases) {
  if (cases.empty()) return {};
  Case usual(cases[0].op());
  std::vector<std::string> defaults;
  for (const Field& field : fields_of(usual)) defaults.push_back(field.text());
  std::multimap<std::pair<bool, size_t>, std::pair<const Case*, Options>> simplest_first;
  const auto note = [&](const Case& subject) {
    Options options = options_of(subject, defaults);
    simplest_first.insert(
        {{!has_common_head_sizes(subject), options.others.size()}, {&subject, options}});
  };
  note(usual);
  std::ranges::for_each(cases, note);
  std::set<std::string> seen;
  std::vector<Variant> variants;
  for (const auto& [rank, entry] : simplest_first) {
    const auto& [subject, options] = entry;
    const auto is_new = [&](const std::string& option) { return !seen.contains(option); };
    if (!is_new(options.types) && std::ranges::none_of(options.others, is_new)) continue;
    if (!missing_variant(*subject).empty()) continue;
    const bool quantized = std::ranges::any_of(graph_of(*subject).storages, [](const Storage& one) {
      return one.layout.type.quantized();
    });
    variants.push_back(
        {*subject, size_keys(*subject), seen.insert(options.types).second, quantized});
    seen.insert(options.others.begin(), options.others.end());
  }
  return variants;
}

}  // namespace test_ops
