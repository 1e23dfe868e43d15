// SOLVE_TRI: the X of A X = B, for a lower triangular A.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/scan/scan.hpp"

namespace test_ops {
namespace {

struct TriangularSolve {
  static constexpr std::string_view name = "SOLVE_TRI";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne_lhs{10, 10, 4, 3};
  Shape ne_rhs{3, 10, 4, 3};
  bool poisoned = true;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne_lhs", ne_lhs, Shown::always},
            {"ne_rhs", ne_rhs, Shown::always}};
  }

  /// `nan_out` asks for NaN in the output before the run, which every case has here.
  bool assign_alias(std::string_view key, std::string_view value) {
    if (key == "nan_out") Field{key, &poisoned}.assign(value, {});
    return key == "nan_out";
  }

  Graph graph() const { return single_node(*this, {{type, ne_lhs}, {type, ne_rhs}}); }

  double work() const {
    return elementwise_work(graph()) * (1 + static_cast<double>(ne_lhs[0]) / 64);
  }

  static void generate(const Sample& sample) {
    draw_lower_triangles(sample, 0);
    draw_terms(sample, 1);
  }

  static std::vector<TriangularSolve> suite(const SuiteRequest& request) {
    const auto with = [](int64_t size, int64_t columns, int64_t batches = 2, int64_t outer = 1) {
      return TriangularSolve{Type{}, {size, size, batches, outer}, {columns, size, batches, outer}};
    };
    SuiteCases<TriangularSolve> cases{
        {{}, with(33, 7)}, {with(64, 64), with(80, 81), with(2, 1, 1025), with(2, 1, 3, 1025)}};
    for (const int64_t size : tile_edges(128, false)) {
      cases.standard.push_back(with(size, 5));
      cases.standard.push_back(with(size % 2 == 0 ? 64 : 11, size));
    }
    cases.timing = {with(64, 64, 32, 4)};
    return cases.of(request);
  }
};

}  // namespace

void add_triangular_op(Recipes& ops) {
  ops.push_back(
      describe(Family::scan, TriangularSolve{}, {.assign_alias = &TriangularSolve::assign_alias}));
}

}  // namespace test_ops
