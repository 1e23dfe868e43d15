#include "ops/cases/coverage.hpp"

#include <fmt/format.h>

#include <set>

#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"

namespace test_ops {
namespace {

size_t distinct_count(const std::vector<Case>& cases) {
  std::set<std::string> texts;
  for (const Case& subject : cases) texts.insert(case_text(subject));
  return texts.size();
}

}  // namespace

bool is_covered(const std::string& ggml_op) {
  // Only the gradients of IM2COL, POOL_2D and DIAG_MASK_INF have these.
  constexpr std::array of_gradients = {"IM2COL_BACK", "POOL_2D_BACK", "DIAG_MASK_ZERO"};
  return std::ranges::count(op_names(), ggml_op) + std::ranges::count(of_gradients, ggml_op) > 0;
}

std::string coverage_table() {
  std::vector<const Recipe*> ops;
  for (const auto& op : all_recipes()) ops.push_back(op.get());
  std::ranges::sort(ops, {}, [](const Recipe* op) { return std::pair(op->family, op->name); });
  const SuiteRequest request{SuiteSize::standard, Codecs().types()};
  std::string table =
      "| op | family | cases | gradient cases | parameters |\n| --- | --- | --- | --- | --- |\n";
  for (const Recipe* op : ops) {
    const std::vector<Case> cases =
        suite_cases(request, [&](const Recipe& one) { return &one == op; });
    Case usual(*op);
    std::vector<std::string_view> keys;
    for (const Field& field : fields_of(usual)) keys.push_back(field.name);
    table += fmt::format("| {} | {} | {} | {} | `{}` |\n", op->name,
                         family_names()[static_cast<size_t>(op->family)], distinct_count(cases),
                         distinct_count(gradient_cases(cases)), fmt::join(keys, " "));
  }
  return table;
}

}  // namespace test_ops
