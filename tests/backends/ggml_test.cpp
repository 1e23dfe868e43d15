#include <bit>

#include "backends/ggml/library/borrowed_codec.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/formats/fp8_codec.hpp"
#include "tests/program.hpp"

namespace test_ops {

using Ggml = GgmlTest;
using LongGgml = GgmlTest;
using LongOldGgml = OldGgmlTest;

TEST_F(Ggml, OurDecodersMatchBitForBitOnRandomBlocks) {
  const ggml::Library library(library_folder);
  Codecs codecs;
  add_f8_codec(codecs);
  for (const Type& type : codecs.types()) {
    if (type.name == "f32") continue;
    ASSERT_NE(library.find(type), nullptr) << type.name;
    std::vector<float> ours(2000 * type.block_size);
    std::vector<float> theirs(ours.size());
    std::vector<std::byte> blocks(2000 * type.block_bytes);
    Stream(1, 0, 0).fill_bytes(blocks);
    codecs.of(type).decode(blocks.data(), ours);
    library.find(type)->traits->to_float(blocks.data(), theirs.data(), std::ssize(theirs));
    for (size_t i = 0; i < ours.size(); ++i) {
      if (std::isnan(ours[i]) && std::isnan(theirs[i])) continue;
      ASSERT_EQ(std::bit_cast<uint32_t>(ours[i]), std::bit_cast<uint32_t>(theirs[i]))
          << type.name << " at " << i;
    }
  }
}

TEST_F(Ggml, LendsACodecForATypeThatWeKnowNothingOf) {
  const ggml::Library library(library_folder);
  ggml::Library::KnownType stranger = *library.find(type_named("q8_0"));
  stranger.type.name = "q8_new";
  const auto codec = ggml::borrow_codec(library, stranger);
  std::vector<float> values(32, 0.5F);
  std::vector<std::byte> block(34);
  codec->encode(values, block.data());
  codec->decode(block.data(), values = std::vector<float>(32));
  EXPECT_THAT(values, testing::Each(testing::FloatNear(0.5F, 1e-3F)));
  EXPECT_TRUE(codec->borrowed());
}

TEST_F(Ggml, FindsItsCountEqualFaultAndItsOverflow) {
  EXPECT_EQ(run(ggml + "-b CPU --seed 1 --case 'COUNT_EQUAL(type=i32,ne=[4,5,2,1])'").status, 1);
  EXPECT_EQ(jsonl(ggml + "-b CPU --seed 1 --data extreme" + small_case).first("result")["kind"],
            "non-finite");
}

// Equal scores under a rising mask make every key a new maximum, and all rescalings round alike.
TEST_F(Ggml, PassesAttentionThatRescalesAtEachKey) {
  const Ran ran = jsonl(ggml +
                        "-b CPU,threads=1 --data hard --seed 0x568be62a76e3168f --case "
                        "'FLASH_ATTN_EXT(hsk=112,hsv=112,nh=1,nr23=[1,2],kv=256,nb=2,sinks=1,"
                        "max_bias=8,prec=def,type_K=q5_0,type_V=q5_0,kv_view=0)'");
  EXPECT_EQ(ran.first("result")["status"], "pass");
}

TEST_F(Ggml, FlagsABorrowedDecoder) {
  const Record result =
      jsonl(ggml + "-b CPU --case 'MUL_MAT(type_a=iq2_xs,k=256)'").first("result");
  EXPECT_EQ(result["status"], "pass");
  EXPECT_EQ(result["borrowed_decoder"], true);
}

TEST_F(Ggml, RefusesFoldersThatWouldTestSomethingElse) {
  expect_refusal("--ggml-dir " GGML_PREFIX, "did you mean '" + library_folder);
  ASSERT_EQ(shell("mkdir empty && cc -shared -x c /dev/null -o empty/libggml.so").status, 0);
  expect_refusal("--ggml-dir empty", "lacks the symbol ggml_log_set");
  const Ran copied = shell(fmt::format(
      "mkdir copy && cp '{0}/libggml.so' copy && LD_LIBRARY_PATH='{0}' test-ops --ggml-dir copy",
      library_folder));
  EXPECT_EQ(copied.status, 2);
  EXPECT_THAT(copied.error, HasSubstr("loaded from outside"));
  EXPECT_EQ(run(ggml + "-b CUDA7").status, 3);
}

TEST_F(Ggml, ShrinksItsCountEqualFault) {
  const Record result =
      jsonl("shrink" + ggml + "-b CPU --seed 1 --case 'COUNT_EQUAL(type=i32,ne=[7,5,3,2])'")
          .first("result");
  EXPECT_EQ(result["status"], "fail");
  EXPECT_LE(graph_of(parse_case(result["case"].get<std::string>())).storages[0].layout.elements(),
            8);
}

TEST_F(LongGgml, FuzzCountsABrokenAssertionOnceForAllTypes) {
  const Ran ran = jsonl("fuzz -b CPU --seed 1 --time 5s --data uniform -p 'type_b=q'" + ggml +
                        "--case 'MUL_MAT_ID(type_b=q4_0)' --case 'MUL_MAT_ID(type_b=q5_1)'");
  ASSERT_EQ(ran.records("result").size(), 1U);
  EXPECT_GT(ran.first("result")["occurrences"], 1);
}

TEST_F(Ggml, ASweepCountsAgainstTheUsualLimitWhereTheOpHasNone) {
  const std::string sweep =
      "sweep -b CPU --seed 1 --case 'CUMSUM()' --data uniform --samples 1000" + ggml;
  EXPECT_THAT(run(sweep).out, HasSubstr("over 1.0e-07: 0 of 1000"));
  EXPECT_THAT(run(sweep + "--limit 1e-30").out, HasSubstr("interval 99.6% to 100%"));
}

TEST_F(Ggml, PassesRecurrencesWithHeadsOfOneLane) {
  expect_pass(ggml +
              "-b CPU --seed 0x8a6da7a4bf5a4212 --data uniform,hard "
              "--case 'RWKV_WKV6(head_count=3,head_size=1,n_seq_tokens=2,n_seqs=192)' "
              "--case 'GATED_DELTA_NET(head_count=64,head_size=1,n_seq_tokens=44)'");
}

TEST_F(LongGgml, QuickSuiteFindsOnlyTheKnownFaultsWhereverTheWeightsLie) {
  expect_pass(ggml + "--known " SOURCE_DIR
                     "/tolerances/known-ggml.toml "
                     "--seed 1 --suite quick -b CPU -b BLAS "
                     "-b CPU,weights=weight,threads=3 -b CPU,weights=compute");
}

/// Nor does an entry cover a sample that passes, where it could hide a new fault.
void expect_only_known_faults(const Ran& ran) {
  const Record summary = Record::parse(ran.out);
  EXPECT_EQ(summary["exit"], 0) << summary;
  EXPECT_GT(summary["known"], 0);
  EXPECT_FALSE(summary.contains("too_wide") || summary.contains("no_longer_fails")) << summary;
}

constexpr const char* summary_with_known_faults =
    " --seed 1 --known " SOURCE_DIR "/tolerances/known-ggml.toml --output jsonl | tail -n 1";

TEST_F(LongGgml, DefaultSuiteFindsOnlyTheKnownFaults) {
  expect_only_known_faults(run(ggml + "-b CPU" + summary_with_known_faults));
}

TEST_F(LongOldGgml, QuickSuiteFindsOnlyTheKnownFaults) {
  expect_only_known_faults(run(ggml + "-b CPU -b BLAS --suite quick" + summary_with_known_faults));
}

}  // namespace test_ops
