#include "cuda/plan.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

#include "tests/program.hpp"

namespace test_ops {

TEST(LaunchPlan, RowSplitCoversEachRowOnceAndSparesIdleDevices) {
  EXPECT_TRUE(rc::check([] {
    const int64_t rows =
        *rc::gen::oneOf(rc::gen::inRange(1, 200000), rc::gen::element(1, 32001, 32032));
    auto shares = *rc::gen::container<std::vector<double>>(
        *rc::gen::inRange(1, 12), rc::gen::element(0.0, 0.0, 0.1, 1.0, 3.0));
    shares[*rc::gen::inRange<size_t>(0, shares.size())] = 0.7;
    const auto ranges = kernels::split_rows(rows, shares);
    int64_t next = 0;
    for (size_t i = 0; i < shares.size(); ++i) {
      RC_ASSERT(ranges[i].first == next);
      RC_ASSERT(ranges[i].count >= 0 && (shares[i] > 0 || ranges[i].count == 0));
      next += ranges[i].count;
    }
    RC_ASSERT(next == rows);
  }));
}

TEST(LaunchPlan, EachDeviceGetsAKernelThatItCanRun) {
  using kernels::MulMatPath;
  EXPECT_TRUE(rc::check([] {
    const kernels::DeviceTraits device{*rc::gen::inRange(1, 200),
                                       *rc::gen::element(52, 60, 61, 75, 80, 90, 120)};
    kernels::MulMatCall call;
    call.weights.format = static_cast<kernels::Format>(*rc::gen::inRange(0, 21));
    call.m = *rc::gen::inRange(1, 1000);
    call.n = *rc::gen::inRange(1, 40);
    call.f32_only = *rc::gen::arbitrary<bool>();
    const MulMatPath path = kernels::plan_mul_mat(device, call);
    const bool tensor = path == MulMatPath::mma_int8 || path == MulMatPath::mma_f16 ||
                        path == MulMatPath::cublas_f16 || path == MulMatPath::cublas_bf16;
    const bool packed = path == MulMatPath::vector_dp4a || path == MulMatPath::vector_bytes;
    RC_ASSERT(path != MulMatPath::vector_dp4a || device.cc >= 61);
    RC_ASSERT(!tensor || device.cc >= 80);
    RC_ASSERT(!(tensor || packed) || !call.f32_only);
    RC_ASSERT(!(packed || path == MulMatPath::vector_float) ||
              call.n <= kernels::max_vector_columns);
  }));
}

TEST(LaunchPlan, OnlyAlignedRowsOnALargeEnoughGpuAreStreamed) {
  const auto streams = [](const kernels::DeviceTraits& device, int64_t row_bytes, int64_t stride) {
    const kernels::MulMatCall call{.weights = {.format = kernels::Format::q6_K, .row = stride},
                                   .activations = {.element = 4},
                                   .k = row_bytes / 210 * 256,
                                   .weight_row_bytes = row_bytes};
    return kernels::plan_mul_mat(device, call) == kernels::MulMatPath::stream_dp4a;
  };
  EXPECT_TRUE(streams({132, 90}, 1680, 1680));
  EXPECT_FALSE(streams({132, 90}, 1680, 1890));
  EXPECT_FALSE(streams({132, 90}, 1470, 1680));
  EXPECT_FALSE(streams({108, 80}, 1680, 1680));
  EXPECT_FALSE(streams({170, 120, 99 << 10}, 1680, 1680));
}

TEST(LaunchPlan, AttentionCoversEachKeyAndQueryOnce) {
  using kernels::AttentionPath;
  EXPECT_TRUE(rc::check([] {
    const int cc = *rc::gen::element(75, 80, 90, 120);
    const kernels::DeviceTraits device{
        .sm_count = *rc::gen::inRange(1, 200), .cc = cc, .has_warpgroups = cc == 90};
    kernels::AttentionCall call;
    call.keys.format = call.values.format = kernels::Format::f16;
    call.key_size = call.value_size = *rc::gen::element(64, 80, 128, 256);
    call.sharing = *rc::gen::inRange(1, 9);
    call.grid = {*rc::gen::inRange(1, 300), call.sharing * *rc::gen::inRange(1, 9), 2};
    call.context = *rc::gen::inRange(1, 70000);
    const kernels::AttentionPlan plan = kernels::plan_attention(device, call);
    RC_ASSERT((plan.path == AttentionPath::plain) == (cc < 80 || call.key_size == 80));
    if (plan.path == AttentionPath::plain) return;
    const bool many = plan.path == AttentionPath::many_queries;
    RC_ASSERT(!many || (cc == 90 && call.context % 2 == 0 && call.key_size <= 128));
    RC_ASSERT(plan.part_keys % (many ? kernels::many_queries_keys : kernels::few_queries_keys) ==
              0);
    RC_ASSERT(plan.parts == kernels::tiles_of(call.context, plan.part_keys));
    RC_ASSERT(plan.tiles ==
              kernels::tiles_of(call.grid.rows * call.sharing,
                                many ? kernels::many_queries_tile : kernels::few_queries_tile));
    RC_ASSERT(plan.blocks == 2U * plan.cache_heads * plan.tiles * plan.parts);
  }));
}

TEST(LaunchPlan, ExpertsAreSortedOnlyWhereTheirTilesFitAndPay) {
  using enum kernels::RoutedPath;
  const auto path = [](const kernels::DeviceTraits& device, int64_t experts, int64_t tokens) {
    return kernels::plan_mul_mat_id(device, {.weights = {.format = kernels::Format::q4_K},
                                             .activations = {.element = 4},
                                             .k = 256,
                                             .experts = experts,
                                             .tokens = tokens});
  };
  EXPECT_EQ(path({132, 90}, 8, 64), expert_tiles);
  EXPECT_EQ(path({132, 90}, 128, 64), vector);
  EXPECT_EQ(path({132, 90}, kernels::most_sorted_experts + 1, 9000), vector);
  EXPECT_EQ(path({84, 86, 99 << 10}, 8, 64), vector);
  EXPECT_EQ(path({40, 75}, 8, 64), vector);
}

TEST(LaunchPlan, GridsAreNeverEmptyAndRowsFitTheirRegisters) {
  EXPECT_TRUE(rc::check([] {
    const int64_t size = *rc::gen::inRange<int64_t>(1, int64_t{2} << *rc::gen::inRange(0, 40));
    const unsigned blocks = kernels::grid_blocks({*rc::gen::inRange(1, 4097), 90}, size, 1024);
    RC_ASSERT(blocks >= 1U && blocks <= unsigned{INT32_MAX});
    const kernels::SoftMaxPlan plan = kernels::plan_soft_max(size);
    RC_ASSERT(plan.lanes_per_thread == 0 || plan.lanes_per_thread * plan.threads_per_row >= size);
  }));
  EXPECT_THAT(kernels::missing_code_message(90, "120-real"),
              HasSubstr("-DCMAKE_CUDA_ARCHITECTURES=90"));
}

class Gpu : public ProgramTest {
 protected:
  void SetUp() override {
    if (run("backends -b cuda").status != 0) GTEST_SKIP() << "no GPU";
  }
};

TEST_F(Gpu, PassesAsItselfAsAnOlderGpuAndSplit) {
  for (const char* options :
       {"", ",cc=6.0,sm-count=3", ",devices=0/0/0,split=3/0/1,cc=9.0/5.2/6.1"}) {
    expect_pass(std::string("--suite quick -b cuda") + options);
  }
}

TEST_F(Gpu, ActivationsMayPassTheRangeOfF16) {
  for (const char* keys : {"type_a=f16,n=6", "type_a=f16,n=16,nr=[2,2],o=2", "type_a=q4_0,n=40"})
    expect_pass(fmt::format("-b cuda --data overflow --case 'MUL_MAT({},m=40,k=256)'", keys));
}

TEST_F(Gpu, TheDefaultSuiteReachesEveryPath) {
  std::set<std::string> paths;
  for (const Record& result :
       jsonl("-b cuda --data uniform -o FLASH_ATTN_EXT,MUL_MAT_ID,RMS_NORM,MUL_MAT")
           .records("result")) {
    if (result["status"] == "pass")
      paths.insert(result["op"].get<std::string>() + " " + result["path"].get<std::string>());
  }
  EXPECT_THAT(
      paths,
      testing::IsSupersetOf(
          {"FLASH_ATTN_EXT plain", "FLASH_ATTN_EXT few-queries", "FLASH_ATTN_EXT few-queries-split",
           "FLASH_ATTN_EXT many-queries", "FLASH_ATTN_EXT many-queries-split", "MUL_MAT_ID plain",
           "MUL_MAT_ID vector", "MUL_MAT_ID expert-tiles", "RMS_NORM plain", "RMS_NORM warp",
           "RMS_NORM block", "MUL_MAT vector-half", "MUL_MAT mma-f16", "MUL_MAT stream-dp4a",
           "MUL_MAT stream-mma", "MUL_MAT mma-int8"}));
}

TEST_F(Gpu, RecordedLaunchesAreTimedInBothModes) {
  for (const char* mode : {"", " --dependent", " --dependent --cold"}) {
    const Record timing =
        jsonl(std::string(
                  "perf -b cuda --data uniform --case 'MUL_MAT(type_a=q4_0,m=64,n=1,k=256)'") +
              mode)
            .first("perf");
    EXPECT_GT(timing["runs"], 15);
  }
}

TEST_F(Gpu, SurvivesAnIllegalAccess) {
  const Record summary =
      jsonl("-b faulty:cuda-illegal-access --suite quick --data uniform").first("summary");
  EXPECT_EQ(summary["crashed"], 1);
  EXPECT_EQ(summary["failed"], 1);
}

TEST_F(Gpu, TiledKernelsStayWithinRaggedTensors) {
  expect_pass(
      "-b cuda --data hard --sanitize memcheck --case 'MUL_MAT(type_a=f16,m=33,n=7,k=264)' "
      "--case 'MUL_MAT(type_a=q4_K,m=33,n=7,k=2304)' "
      "--case 'MUL_MAT_ID(type_a=mxfp4,n_mats=4,n_used=2,m=7,n=40,k=96)' "
      "--case 'FLASH_ATTN_EXT(nh=2,nr23=[3,1],kv=386,nb=23,kv_view=0)'");
}

TEST_F(Gpu, OnlyTheSanitizerSeesAHarmlessOverRead) {
  const std::string arguments =
      "-b faulty:cuda-over-read --case 'SOFT_MAX(ne=[33,1,1,1])' --data uniform";
  expect_pass(arguments);
  EXPECT_EQ(jsonl(arguments + " --sanitize memcheck").first("result")["kind"], "sanitizer");
}

}  // namespace test_ops
