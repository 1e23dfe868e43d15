#include "ops/reduction/norm.hpp"

#include <algorithm>

#include "ops/reduction/rms_norm.hpp"
#include "ops/require.hpp"

namespace test_ops {

Fields Norm::fields() {
  Fields result = {{"type", &type, Shown::always},
                   {"ne", ne, Shown::always},
                   {"v", &v},
                   {"eps", &eps},
                   {"noncontig_rows", &noncontig_rows},
                   {"inplace", &inplace, Shown::never}};
  // test-backend-ops prints these two in another order for each op.
  if (!centres()) std::swap(result[2], result[3]);
  return result;
}

Graph Norm::graph() const {
  require_positive("ne", ne);
  require(!v || std::ranges::min(ne) >= 2, "v=1 halves each dimension, so each must be 2 or more");
  require(!v || !noncontig_rows, "v=1 excludes noncontig_rows=1");
  const Shape shape = v ? Shape{ne[0] / 2, ne[1] / 2, ne[2] / 2, ne[3] / 2} : ne;
  Graph result;
  const View x = result.add_permuted("x", type, ne, shape,
                                     noncontig_rows ? Shape{1, 0, 2, 3} : Shape{0, 1, 2, 3});
  result.inputs = {x};
  return single_node(operator_named(name), std::move(result), *this);
}

void Norm::generate(const Sample& sample) const {
  draw_norm_rows(sample, {centres() ? eps : eps * eps, centres()});
}

std::vector<Norm> Norm::suite(const SuiteRequest& request) const {
  std::vector<Norm> cases;
  if (request.size == SuiteSize::timing) return cases;
  for (const RmsNorm& like : RmsNorm::suite(request)) {
    // A row of one value has no variance.
    if (centres() && like.ne[0] < (like.v ? 4 : 2)) continue;
    cases.push_back({name, like.eps, like.type, like.ne, like.v, false, like.inplace});
  }
  if (request.size == SuiteSize::quick) return cases;
  for (const int64_t length : {33, 1025})
    cases.push_back({.name = name, .eps = eps, .ne = {length, 5, 3, 2}, .noncontig_rows = true});
  return cases;
}

}  // namespace test_ops
