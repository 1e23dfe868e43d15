// The limits of a recurrence stay narrow however long it runs.
#include <gtest/gtest.h>

#include "tests/drawn_sample.hpp"
#include "tolerances/models.hpp"

namespace test_ops {

TEST(ScanLimits, AreASmallPartOfTheOutputsAfterThousandsOfTokens) {
  // A decay that is rounded the same way at each token adds up, but no error may multiply.
  constexpr double per_token = 0x1p-19;
  const std::string sizes = "head_count=1,head_size=16,n_seq_tokens=2048,n_seqs=1)";
  for (const std::string& text :
       {"RWKV_WKV6(" + sizes, "RWKV_WKV7(" + sizes, "GATED_LINEAR_ATTN(" + sizes,
        "GATED_DELTA_NET(" + sizes, "GATED_DELTA_NET(kda=1," + sizes,
        std::string("GATED_DELTA_NET(head_size=1,n_seq_tokens=2048)"),
        std::string("GATED_DELTA_NET(head_size=2,n_seq_tokens=2048)"),
        std::string("SSM_SCAN(d_state=16,head_dim=4,n_head=2,n_seq_tokens=2048,n_seqs=1)"),
        std::string("SOLVE_TRI(ne_lhs=[256,256,1,1],ne_rhs=[2,256,1,1])"),
        std::string("DSV4_HC_COMB(n_iter=20)")}) {
    for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
      const DrawnSample drawn(text, {profile});
      const Values expected = drawn.expected();
      double energy = 0;
      for (const double value : expected) energy += square(value);
      Contract by_token;
      by_token.scan_chunk = 1;
      EXPECT_LT(contract_limits(drawn.subject, drawn.sample, expected, by_token).energy,
                square(per_token * 2048) * energy)
          << text << profile_name(profile);
      // In chunks, the sums of the decays' logarithms are rounded as well.
      EXPECT_LT(contract_limits(drawn.subject, drawn.sample, expected, {}).energy,
                square(2 * per_token * 2048) * energy)
          << text << profile_name(profile);
    }
  }
}

}  // namespace test_ops
