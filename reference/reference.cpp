#include "reference/reference.hpp"

#include "reference/attention/flash_attn_ext.hpp"
#include "reference/product/mul_mat.hpp"
#include "reference/product/mul_mat_id.hpp"
#include "reference/product/mul_mat_vec_fusion.hpp"
#include "reference/reduction/rms_norm.hpp"
#include "reference/reduction/soft_max.hpp"
#include "reference/rope/rope.hpp"
#include "reference/selection/argmax.hpp"
#include "reference/selection/count_equal.hpp"

namespace test_ops {

Values reference_output(const Case& subject, const Sample& sample, ReferenceMode mode) {
  return std::visit([&](const auto& op) { return reference(op, sample, mode); }, subject);
}

void accept_right_answers(const Case& subject, const Sample& sample, const Values& got,
                          Values& expected) {
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { settle_ties(op, sample, got, expected); })
          settle_ties(op, sample, got, expected);
      },
      subject);
}

bool reference_is_confirmed(const Case& subject, const Sample& sample, int64_t index,
                            double value) {
  return std::visit(
      [&](const auto& op) {
        // An op with no second opinion has a reference of plain loops already.
        if constexpr (requires { confirms(op, sample, index, value); }) {
          return confirms(op, sample, index, value);
        } else {
          return true;
        }
      },
      subject);
}

}  // namespace test_ops
