#include "ops/cases/derived/derived.hpp"

namespace test_ops {
namespace {

/// A device has more threads to fill, and its host more cores to judge with.
double large_case_work(const SuiteRequest& request) {
  return request.on_host ? (request.thorough() ? 2e8 : 2.5e7) : 6e8;
}

/// Backends keep a kernel of its own for a single token.
void add_with_one_token_too(std::vector<Case>& cases, const Variant& variant, Case subject) {
  cases.push_back(subject);
  for (const SizeKey& key : variant.sizes) {
    if (key.picks_kernel && set_size(subject, key, 1, Roundness::ragged)) cases.push_back(subject);
  }
}

/// Each two of them, and then all.
std::vector<std::vector<SizeKey>> groups_of(const std::vector<SizeKey>& keys) {
  std::vector<std::vector<SizeKey>> groups;
  for (size_t i = 0; i < keys.size(); ++i) {
    for (size_t j = 0; j < i; ++j) groups.push_back({keys[j], keys[i]});
  }
  if (keys.size() != 2) groups.push_back(keys);
  return groups;
}

}  // namespace

std::vector<Case> tail_cases(const Variants& variants) {
  std::vector<Case> cases;
  for (const Variant& variant : variants) {
    if (!variant.has_new_types) continue;
    add_with_one_token_too(cases, variant,
                           with_sizes(variant.subject, variant.sizes, {77, 5, 1, 1},
                                      Roundness::ragged, small_case_work));
  }
  return cases;
}

std::vector<Case> range_cases(const Variants& variants) {
  std::vector<Case> cases;
  for (const Variant& variant : variants) {
    add_with_one_token_too(cases, variant,
                           with_sizes(variant.subject, variant.sizes, {256, 16, 1, 1},
                                      Roundness::round, small_case_work));
  }
  // The extreme data of the other families goes beyond any model.
  for (Case& subject : cases) {
    const Family family = subject.op().family;
    if (family == Family::product || family == Family::attention)
      subject.range_profiles = {Profile::extreme};
    if (family != Family::attention) subject.range_profiles.push_back(Profile::overflow);
  }
  return cases;
}

std::vector<Case> long_cases(const Variants& variants, const SuiteRequest& request) {
  std::vector<Case> cases;
  for (const Variant& variant : variants) {
    if (!variant.has_new_types) continue;
    // A copy has a loop of its own for each type.
    const bool takes_each_axis =
        variant.subject.op().family == Family::movement || !request.on_host;
    const Case least =
        with_sizes(variant.subject, variant.sizes, {2, 1, 1, 1}, Roundness::ragged, 0);
    for (const SizeKey& key : variant.sizes) {
      Case subject = least;
      if ((key.axis == 0 || takes_each_axis) && set_size(subject, key, 65539, Roundness::ragged) &&
          work_of(subject) <= 4 * large_case_work(request))
        cases.emplace_back(subject).takes_one_profile = key.axis > 1 && !request.on_host;
    }
  }
  return cases;
}

std::vector<Case> large_cases(const Variants& variants, const SuiteRequest& request) {
  if (variants.empty()) return {};
  // Of the sizes that grow, and of the others.
  const std::array<std::pair<Roundness, Roundness>, 3> mixes = {
      {{Roundness::round, Roundness::ragged},
       {Roundness::round, Roundness::round},
       {Roundness::ragged, Roundness::ragged}}};
  const size_t groups = groups_of(variants[0].sizes).size();
  // An elementwise kernel sees little more than a count of elements.
  const bool takes_each_mix = variants[0].subject.op().family != Family::elementwise;
  const size_t count = std::max(groups * (takes_each_mix ? mixes.size() : 1), variants.size());
  // A device may call its BLAS for each matrix, and launch_limit_cases() has the higher counts.
  const bool is_product = variants[0].subject.op().family == Family::product;
  const uint64_t most_slices = request.on_host ? UINT64_MAX : is_product ? 32 : 1024;
  std::vector<Case> cases;
  for (size_t i = 0; i < count; ++i) {
    const Variant& variant = variants[i % variants.size()];
    const auto [of_large, of_others] = mixes[(i % groups + i / groups) % mixes.size()];
    const auto own_groups = groups_of(variant.sizes);
    const std::vector<SizeKey>& group = own_groups[i % own_groups.size()];
    const Shape others = of_others == Roundness::round ? Shape{32, 8, 2, 1} : Shape{19, 5, 3, 1};
    Case subject = with_sizes(variant.subject, variant.sizes, others, of_others, small_case_work);
    subject = with_sizes(subject, group, {8, 8, 8, 8}, of_large, small_case_work);
    cases.push_back(grown(subject, group, of_large, large_case_work(request), most_slices));
    // A race shows in few runs, and another kernel may still be at work as this one starts.
    subject = cases.back();
    subject.arrangement.kind = Arrangement::written;
    if (!request.on_host && request.arranges_memory && is_valid(subject)) cases.back() = subject;
  }
  return cases;
}

}  // namespace test_ops
