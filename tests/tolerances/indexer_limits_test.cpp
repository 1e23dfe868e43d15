#include <gtest/gtest.h>

#include "tests/drawn_sample.hpp"
#include "tolerances/models.hpp"

namespace test_ops {
namespace {

/// Of one key and two heads, whose weights cancel.
double indexer_limit(float key, float weight, const FloatFormat& arithmetic) {
  const DrawnSample drawn("LIGHTNING_INDEXER(hsk=1,nh=2,kv=1,nb=1,type_K=f32)");
  for (const int64_t head : {0, 1}) drawn.set_row(0, head, {1});
  drawn.set_row(1, 0, {key});
  drawn.set_row(2, 0, {weight, -weight});
  drawn.set_row(3, 0, {0});
  Contract contract;
  contract.activations = arithmetic;
  const Expectation found = expect(drawn.subject, drawn.sample, contract);
  EXPECT_EQ(found.outputs, Values{0});
  return found.limits.element.at(0);
}

}  // namespace

TEST(IndexerLimits, AllowForEachWeightedScoreThoughTheyCancel) {
  const double both_products = 2 * 3 * f16_format.unit();
  EXPECT_NEAR(indexer_limit(1, 3, f16_format), both_products, 0.01 * both_products);
  EXPECT_LT(indexer_limit(1, 3, f32_format), 1e-4);
  EXPECT_EQ(indexer_limit(-1, 3, f16_format), 0);
  // The products vanish in f16, or overflow.
  EXPECT_GE(indexer_limit(1, 0x1p-25F, f16_format), 0x1p-24);
  EXPECT_EQ(indexer_limit(256, 256, f16_format), no_limit);
}

}  // namespace test_ops
