#include "reference/reference.hpp"

#include "reference/argmax.hpp"
#include "reference/count_equal.hpp"
#include "reference/flash_attn_ext.hpp"
#include "reference/mul_mat.hpp"
#include "reference/mul_mat_id.hpp"
#include "reference/mul_mat_vec_fusion.hpp"
#include "reference/rms_norm.hpp"
#include "reference/rope.hpp"
#include "reference/soft_max.hpp"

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
