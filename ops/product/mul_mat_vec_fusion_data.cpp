// The input data of MUL_MAT_VEC_FUSION. Stored seeds depend on every draw here, and on their order.

#include <cmath>

#include "ops/product/mul_mat_data.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"

namespace test_ops {

void MulMatVecFusion::generate(const Sample& sample) const {
  for (const Branch branch : branches())
    generate_weights(product(), sample, input_of(branch, up_weights));
  generate_activations(product(), sample, activations);
  if (use_id) generate_routing(sample, ids, n_mats);
  if (skip) skip_experts(sample, ids);
  for (const Input input : {up_scale, gate_scale, up_bias, gate_bias, last}) {
    if (sample.input(input).data == nullptr) continue;
    const bool factor = input == up_scale || input == gate_scale || (input == last && use_id);
    Stream stream = sample.stream(input);
    sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
      for (float& value : values) {
        // A factor near zero would hide the rest of its column.
        if (factor) value += std::copysign(0.5F, value);
        // Gates past the range of exp, on either side.
        if (input == gate_bias && sample.draw.profile == Profile::hard && stream.one_in(4))
          value *= 200;
      }
    });
  }
}

}  // namespace test_ops
