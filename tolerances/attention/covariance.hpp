#pragma once

#include "reference/attention/flash_attn_ext.hpp"

namespace test_ops {

/// In a model a token's key and value go together, and tokens recur. So an error in one lane of the
/// query moves the output by the covariance of that lane of the keys with the values. This gives
/// the variance of each lane of the output, from that of each lane of the query.
Values variance_of_covarying_keys(const QueryRun& run, const QueryTerms& terms,
                                  std::span<const float> query_noise, double soft_cap);

}  // namespace test_ops
