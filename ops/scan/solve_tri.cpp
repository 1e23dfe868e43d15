// SOLVE_TRI: the X of A X = B, for a lower triangular A.
#include <cmath>

#include "ops/cases/groups.hpp"
#include "ops/data/row_draws.hpp"
#include "ops/data/terms.hpp"
#include "ops/require.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

struct TriangularSolve {
  static constexpr std::string_view name = "SOLVE_TRI";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne_lhs{10, 10, 4, 3};
  Shape ne_rhs{3, 10, 4, 3};

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne_lhs", ne_lhs, Shown::always},
            {"ne_rhs", ne_rhs, Shown::always}};
  }

  Graph graph() const {
    require(ne_lhs == Shape{ne_rhs[1], ne_rhs[1], ne_rhs[2], ne_rhs[3]},
            "ne_lhs must be square, with the rows and batches of ne_rhs");
    Graph result;
    result.add_input("A", type, ne_lhs);
    result.add_input("B", type, ne_rhs);
    result.set_single_node(name, type, ne_rhs);
    return result;
  }

  std::string missing_variant() const { return unless_f32(type); }
  double work() const {
    return elementwise_work(graph()) * (1 + static_cast<double>(ne_lhs[0]) / 64);
  }

  // Stored seeds depend on every draw here, and on their order.
  void generate(const Sample& sample) const {
    const Profile profile = sample.draw.profile;
    Stream stream = sample.stream(0);
    sample.fill_rows(0, stream, [&](int64_t row, std::span<float> a) {
      const int64_t diagonal = row % ne_lhs[1];
      const float pivot = stream.sign() * (1 + std::abs(a[diagonal]));
      // With larger entries the solution grows without bound, and f32 says nothing about it.
      rescale(a, 1 / std::sqrt(static_cast<float>(diagonal + 1)));
      // An exact row leans on one other, so that a term which is dropped shows however long it is.
      if (profile == Profile::exact)
        a[edge_biased_lane(stream, std::max<int64_t>(diagonal, 1))] = stream.sign();
      std::ranges::fill(a.subspan(diagonal), 0);
      a[diagonal] = pivot;
      if (profile == Profile::hard) rescale(a, power_of_two(stream.between(-4, 4)));
    });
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

void add_triangular_op(Ops& ops) {
  ops.push_back(describe(Family::scan, TriangularSolve{}));
}

}  // namespace test_ops
