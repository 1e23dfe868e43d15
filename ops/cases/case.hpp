#pragma once

#include <string>
#include <variant>
#include <vector>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"
#include "ops/selection/count_equal.hpp"

namespace test_ops {

template <Op... Ops>
using OneOf = std::variant<Ops...>;

using Case = OneOf<MulMat, SoftMax, CountEqual, RmsNorm, Argmax, MulMatVecFusion, MulMatId, Rope,
                   FlashAttnExt>;

/// Each op with its parameters at their defaults.
const std::vector<Case>& default_cases();
const std::vector<std::string>& op_names();
/// Throws std::invalid_argument, with the near miss.
const Case& default_case(std::string_view op);

std::string_view op_name(const Case& subject);
std::array<Axis, 4> output_axes(const Case& subject);
Fields fields_of(Case& subject);
double work_of(const Case& subject);
double flops_of(const Case& subject);

/// What a kernel must read and write.
int64_t bytes_moved(const Case& subject);
/// Roughly what the reference and the model need beside the tensors and the outputs.
int64_t scratch_bytes(const Case& subject);

/// The MUL_MAT that an op is built on, which decides what a backend rounds; otherwise the case.
Case inner_product_of(const Case& subject);

/// Throws std::invalid_argument if the case makes no sense, or is over the memory limit.
Signature signature_of(const Case& subject);
bool is_valid(const Case& subject);

/// Names a variant that parses but that we cannot judge; empty otherwise.
std::string missing_variant(const Case& subject);
/// Why no backend can be judged on this case; empty if one can.
std::string cannot_judge(const Case& subject, const Codecs& codecs);

/// Fills the sample's inputs. Gaps in float tensors are left as they are.
void generate_inputs(const Case& subject, const Sample& sample);

}  // namespace test_ops
