#include "ops/case_text.hpp"

#include <map>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// The parameters that differ from their defaults, and those that `keep` picks.
template <typename Keep>
std::string parameter_text(Case subject, Keep keep) {
  Case standard = default_cases()[subject.index()];
  const Fields defaults = fields_of(standard);
  const Fields fields = fields_of(subject);
  std::string text;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string value = fields[i].text();
    if (keep(fields[i].shown) || value != defaults[i].text()) {
      text += fmt::format("{}{}={}", text.empty() ? "" : ",", fields[i].name, value);
    }
  }
  return text;
}

bool assign_retired(Case& subject, std::string_view key, std::string_view value) {
  return std::visit(
      [&](auto& op) {
        if constexpr (requires { op.assign_retired(key, value); }) {
          return op.assign_retired(key, value);
        } else {
          return false;
        }
      },
      subject);
}

void assign_parameters(Case& subject, std::string_view parameters, const Types& types) {
  std::map<std::string_view, std::string_view> given;
  for (const std::string_view item : split_list(parameters)) {
    const size_t equals = item.find('=');
    require(equals != std::string_view::npos, "'{}' is not key=value", item);
    const std::string_view key = trimmed(item.substr(0, equals));
    require(given.emplace(key, trimmed(item.substr(equals + 1))).second, "{} is given twice", key);
  }
  std::vector<std::string> names;
  for (const Field& field : fields_of(subject)) {
    names.emplace_back(field.name);
    if (const auto entry = given.extract(field.name)) field.assign(entry.mapped(), types);
  }
  for (const auto& [key, value] : given) {
    if (!assign_retired(subject, key, value)) throw unknown_name("key", key, names);
  }
}

}  // namespace

Case parse_case(std::string_view text, const Types& types) {
  text = trimmed(text);
  constexpr size_t longest_quote = 200;
  return at_place(text.substr(0, longest_quote), [&] {
    const size_t open = text.find('(');
    Case subject = default_case(trimmed(text.substr(0, open)));
    require(open != std::string_view::npos, "a case looks like OP(key=value,...)");
    require(text.ends_with(')'), "the case is cut off: it has no closing parenthesis");
    assign_parameters(subject, text.substr(open + 1, text.size() - open - 2), types);
    signature_of(subject);
    return subject;
  });
}

std::string case_text(const Case& subject) {
  return fmt::format("{}({})", op_name(subject),
                     parameter_text(subject, [](Shown shown) { return shown == Shown::always; }));
}

std::string peer_parameters(const Case& subject) {
  return parameter_text(subject, [](Shown shown) { return shown != Shown::never; });
}

uint64_t sample_key(uint64_t seed, const Case& subject, Profile profile) {
  const std::string changed = parameter_text(subject, [](Shown /*shown*/) { return false; });
  return stream_key(seed,
                    fmt::format("{}({}) {}", op_name(subject), changed, profile_name(profile)));
}

}  // namespace test_ops
