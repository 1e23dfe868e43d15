#include "ops/cases/suite.hpp"

#include <thread>

#include "ops/cases/case_text.hpp"
#include "ops/cases/covering/pairs.hpp"
#include "ops/cases/covering/triples.hpp"
#include "ops/cases/derived/derived.hpp"
#include "ops/cases/derived/grids.hpp"
#include "ops/cases/logs/case_log.hpp"
#include "ops/parallel.hpp"
#include "seeds/additions.txt.hpp"
#include "seeds/constructors.txt.hpp"
#include "seeds/grids.txt.hpp"
#include "seeds/mixed_types.txt.hpp"
#include "seeds/rare_types.txt.hpp"
#include "seeds/regressions.txt.hpp"
#include "seeds/retained.txt.hpp"

namespace test_ops {
namespace {

/// An op's own rules move one parameter at a time. These cases bring their edges together.
std::vector<Case> combined_cases(const Recipe& op, SuiteRequest request) {
  if (op.family == Family::graph) return {};
  request.size = SuiteSize::standard;
  std::vector<Case> triples = triples_of(op, request);
  return triples.empty() ? missing_pairs(op.suite(request)) : triples;
}

/// The types that every suite was laid out for.
bool is_settled(const Type& type) {
  return !type.minifloat() && std::ranges::count(known_types(), type) > 0;
}

bool has_later_type(Case subject) {
  return std::ranges::any_of(fields_of(subject), [](const Field& field) {
    const auto* type = std::get_if<Type*>(&field.value);
    return type != nullptr && !is_settled(**type);
  });
}

void append(std::vector<Case>& cases, std::vector<Case> more) {
  std::ranges::move(more, std::back_inserter(cases));
}

/// They are the same for each count of parallel units, and start from the variants that `keep`
/// picks.
std::vector<Case> derived_cases(const Recipe& op, SuiteRequest request,
                                const std::function<bool(const Case&)>& keep) {
  if (op.family == Family::graph) return {};
  request.parallel_units = 0;
  const auto variants_in = [&](SuiteSize size) {
    SuiteRequest asked = request;
    asked.size = size;
    std::vector<Case> own = op.suite(asked);
    std::erase_if(own, std::not_fn(keep));
    return variants_among(own);
  };
  std::vector<Case> cases = tail_cases(variants_in(SuiteSize::quick));
  if (request.size == SuiteSize::quick) return cases;
  const Variants variants = variants_in(SuiteSize::standard);
  append(cases, range_cases(variants));
  append(cases, long_cases(variants, request));
  append(cases, large_cases(variants, request));
  if (!request.arranges_memory) return cases;
  append(cases, layout_cases(variants, request));
  append(cases, contended_cases(variants));
  if (!request.on_host) append(cases, launch_limit_cases(variants));
  append(cases, wide_offset_cases(variants, request));
  return cases;
}

std::vector<Case> cases_of_op(const Recipe& op, const SuiteRequest& request) {
  const bool is_large = request.size == SuiteSize::standard || request.thorough();
  const auto own_cases = [&](const SuiteRequest& asked) {
    std::vector<Case> own = op.suite(asked);
    if (is_large) append(own, combined_cases(op, asked));
    return own;
  };
  // One more type would shift the combinations of all the others, and a baseline would miss its
  // cases. So a later type only adds cases of its own.
  SuiteRequest settled = request;
  const bool has_later_types = std::erase_if(settled.types, std::not_fn(is_settled)) > 0;
  std::vector<Case> cases = own_cases(settled);
  if (has_later_types && op.family != Family::graph)
    std::ranges::copy_if(own_cases(request), std::back_inserter(cases), has_later_type);
  if (!is_large && request.size != SuiteSize::quick) return cases;
  append(cases, derived_cases(op, settled, [](const Case& /*subject*/) { return true; }));
  if (has_later_types)
    std::ranges::copy_if(derived_cases(op, request, has_later_type), std::back_inserter(cases),
                         has_later_type);
  // Only ggml gets them, since a user's kernel may take every 16-bit tensor for f16.
  if (is_large && request.arranges_memory && op.family != Family::graph)
    append(cases, retyped_cases(cases));
  return cases;
}

}  // namespace

std::vector<Case> suite_cases(const SuiteRequest& request, const RecipeFilter& wanted) {
  const bool is_large = request.size == SuiteSize::standard || request.thorough();
  std::vector<const Recipe*> ops;
  for (const auto& op : all_recipes()) {
    if (wanted(*op)) ops.push_back(op.get());
  }
  std::vector<std::vector<Case>> by_op(ops.size());
  const size_t threads = std::min<size_t>({std::thread::hardware_concurrency(), ops.size(), 8});
  share_out(static_cast<int64_t>(threads), [&](const auto& next) {
    for (size_t i = next(); i < ops.size(); i = next()) by_op[i] = cases_of_op(*ops[i], request);
  });
  std::vector<Case> cases;
  for (std::vector<Case>& own : by_op) append(cases, std::move(own));
  const auto add_listed = [&](std::string_view list) {
    for (const LoggedCase& logged : find_cases(list)) {
      if (wanted(recipe_named(logged.op))) cases.push_back(parse_case(logged.text));
    }
  };
  if (is_large) add_listed(embedded::regressions_txt);
  if (is_large) add_listed(embedded::retained_txt);
  if (is_large) add_listed(embedded::rare_types_txt);
  if (is_large || request.size == SuiteSize::quick) add_listed(embedded::additions_txt);
  if (is_large && request.arranges_memory) {
    add_listed(embedded::constructors_txt);
    append(cases, grid_cases(embedded::mixed_types_txt, request.types, wanted));
  }
  if (is_large && !request.on_host)
    append(cases, grid_cases(embedded::grids_txt, request.types, wanted));
  // The kind of data matters to a kernel, and not to a cut between layers.
  if (request.scheduling == Scheduling::layers) {
    for (Case& subject : cases) subject.takes_one_profile = true;
  }
  if (!request.arranges_memory)
    std::erase_if(cases, [](const Case& subject) { return subject.arrangement != Arrangement{}; });
  return cases;
}

std::vector<Case> gradient_cases(std::vector<Case> cases) {
  constexpr double most_work = 1e7;
  std::erase_if(cases, [](const Case& subject) { return subject.arrangement != Arrangement{}; });
  for (Case& subject : cases) subject.gradient = true;
  std::erase_if(cases, [](const Case& subject) {
    return work_of(subject) > most_work || !missing_variant(subject).empty();
  });
  return cases;
}

}  // namespace test_ops
