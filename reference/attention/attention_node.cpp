// Attention as a node of a graph. Its operands are stored tensors.
#include "reference/attention/flash_attn_ext.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

void attend(const Evaluation& at) {
  const FlashAttnExt op = FlashAttnExt::of(at.node);
  Sample part{{{}, {Tensor{at.output}}}, at.sample.codecs, at.sample.draw};
  for (const Operand& input : at.inputs) part.operands.inputs.push_back(input.tensor());
  const Values result = reference(op, part, at.method.products);
  const Values limits = at.method.attention_limits ? at.method.attention_limits(op, part, result)
                                                   : Values(result.size());
  BoundedRow bounds(result.size());
  for (size_t i = 0; i < result.size(); ++i)
    bounds[i] = widened({result[i], at.rounding}, 0, limits[i]);
  at.write_all(bounds);
}

}  // namespace

Formulas attention_formulas() {
  return {{&ops::flash_attn_ext, attend}};
}

}  // namespace test_ops
