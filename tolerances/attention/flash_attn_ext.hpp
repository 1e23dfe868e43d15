#pragma once

#include "ops/attention/flash_attn_ext.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

Expectation expect(const FlashAttnExt& op, const Sample& sample, const Contract& contract);

Limits error_limits(const FlashAttnExt& op, const Sample& sample, const Values& expected,
                    const Contract& contract);

}  // namespace test_ops
