// known-ggml.toml excuses the faults that were confirmed with ggml alone, and not their neighbours.
#include <gtest/gtest.h>

#include "harness/expectations/known.hpp"
#include "harness/files.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

/// Stands for a device that this machine may lack.
class AbsentDevice : public Runner {
 public:
  AbsentDevice(const std::string& family, const std::string& weights) {
    profile_.info.traits = {family, family, {"ggml=0.21.0", "buffer=" + weights}};
  }
  const BackendProfile& profile() const override { return profile_; }
  void run_tasks(const TaskSource& /*next*/, const TaskSink& /*finished*/) override {}

 private:
  BackendProfile profile_;
};

struct GgmlFailure {
  std::string backend;
  std::string subject;
  std::string kind;
  std::string message{};
};

bool is_excused(const GgmlFailure& failure) {
  Target target;
  target.spec = BackendSpec::parse(failure.backend, true);
  target.runner =
      std::make_unique<AbsentDevice>(failure.backend.substr(0, failure.backend.find_first_of("0,")),
                                     failure.backend.substr(failure.backend.find('=') + 1));
  FinishedTask finished{
      .task = {.subject = parse_case(failure.subject), .draws = {Draw{}}},
      .outcomes = {{.status = Status::fail, .kind = failure.kind, .reason = failure.message}},
      .earlier_cases = {}};
  KnownFailures(read_text_file(SOURCE_DIR "/tolerances/known-ggml.toml"), "known-ggml.toml")
      .apply(target, finished);
  return finished.outcomes[0].status == Status::known;
}

TEST(KnownGgml, ExcusesEachConfirmedFaultOnlyWhereItStrikes) {
  const std::vector<std::pair<GgmlFailure, std::string>> faults_and_neighbours = {
      {{"ggml:CUDA0", "MUL_MAT_ID(type_a=q4_0,n_mats=5,n_used=3,b=1,m=7,n=1,k=96)", "stray-write",
        "wrote past the end of 'out'"},
       "MUL_MAT_ID(type_a=q4_0,n_mats=5,n_used=3,b=1,m=8,n=1,k=96)"},
      {{"ggml:CUDA0", "MUL_MAT_VEC_FUSION(type=q4_0,use_id=1,n_mats=5,n_used=3,n=19)",
        "stray-write", "wrote past the end of 'gated'"},
       "MUL_MAT_VEC_FUSION(type=q4_0,use_id=1,n_mats=5,n_used=3,n=16)"},
      {{"ggml:CUDA0", "MUL_MAT(type_a=iq1_m,m=7,n=11,k=256,k_v=512)", "crash",
        "GGML_ASSERT(convert_func != nullptr) failed"},
       "MUL_MAT(type_a=q4_K,m=7,n=11,k=256,k_v=512)"},
      {{"ggml:CUDA0", "GROUP_NORM(ne=[7,5,10,1],num_groups=3)", "mismatch"},
       "GROUP_NORM(ne=[7,5,10,1],num_groups=5)"},
      {{"ggml:CUDA0", "CPY(type_src=q8_0,ne_src=[32,64,1,1],permute_dst=[1,0,2,3])", "unwritten",
        "9 of 9 outputs hold poison"},
       "CPY(type_src=q8_0,ne_src=[32,64,2,1],permute_dst=[0,2,1,3])"},
      {{"ggml:CUDA0", "FLASH_ATTN_EXT(masked_rows=1)", "non-finite", "got nan  expected 0"},
       "FLASH_ATTN_EXT()"},
      {{"ggml:CPU,weights=AMX", "MUL_MAT(type_a=q4_0,m=32,n=32,k=32)", "unwritten",
        "9 of 9 outputs hold poison"},
       "MUL_MAT(type_a=q4_0,m=32,n=32,k=64)"},
      {{"ggml:CPU,weights=CPU_REPACK", "MUL_MAT_ID(type_a=q4_0,dup=1)", "unwritten"},
       "MUL_MAT_ID(type_a=q4_0)"},
      {{"ggml:CPU", "MUL_MAT(type_a=q8_0,prec_src1=bf16)", "mismatch"},
       "MUL_MAT(type_a=q8_0,prec_src1=q8)"},
      {{"ggml:CUDA0", "ADD_ID(skip=1)", "mismatch"}, "ADD_ID()"},
      {{"ggml:Vulkan0", "GET_ROWS(type=i32,n=513)", "unwritten"}, "GET_ROWS(type=i32,n=512)"},
      {{"ggml:Vulkan0", "ROLL(shift1=-32769,ne=[10,65537,4,3])", "mismatch"},
       "ROLL(shift1=-32768,ne=[10,65537,4,3])"},
      {{"ggml:Vulkan0", "ROPE(memory=shifted,memory_of=1)", "mismatch"},
       "ROPE(memory=shifted,memory_of=0)"},
      {{"ggml:Vulkan0", "RWKV_WKV6(head_size=128)", "unwritten"}, "RWKV_WKV6(head_size=64)"},
      {{"ggml:CPU,weights=CPU_REPACK", "MUL_MAT(type_a=q4_0,m=8,n=1,k=32,nr=[1,2])", "crash",
        "GGML_ASSERT(ne13 == 1) failed"},
       "MUL_MAT(type_a=q4_0,m=8,n=1,k=32,nr=[2,1])"},
      {{"ggml:Vulkan0", "MUL_MAT(type_a=f16,type_b=f16,m=7,n=1,k=64,bs=[3,2],nr=[2,1],k_v=65)",
        "crash", "GGML_ASSERT(src1->type == GGML_TYPE_F32) failed"},
       "MUL_MAT(type_a=f16,type_b=f16,m=7,n=1,k=64,bs=[3,2],nr=[2,1])"},
      {{"ggml:Vulkan0", "MUL_MAT_ID(type_a=q8_0,n=40,k=256,amax=100000)", "mismatch"},
       "MUL_MAT_ID(type_a=q8_0,n=40,k=256)"}};
  for (const auto& [fault, neighbour] : faults_and_neighbours) {
    SCOPED_TRACE(fault.subject);
    EXPECT_TRUE(is_excused(fault));
    EXPECT_FALSE(is_excused({fault.backend, neighbour, fault.kind, fault.message}));
    EXPECT_FALSE(is_excused({fault.backend, fault.subject, "timeout"}));
    EXPECT_FALSE(is_excused({"ggml:BLAS", fault.subject, fault.kind, fault.message}));
  }
}

TEST(KnownGgml, EachEntryForACrashNamesItsMessageOrEndsAtAVersion) {
  const TomlTable file =
      TomlTable::parse(read_text_file(SOURCE_DIR "/tolerances/known-ggml.toml"), "known-ggml.toml");
  for (const TomlTable& entry : file.tables("known")) {
    if (!matches_any(entry.texts("kind"), "crash")) continue;
    EXPECT_TRUE(!entry.texts("message").empty() || entry.table("versions").text("max"))
        << entry.location();
  }
}

}  // namespace
}  // namespace test_ops
