#include "tests/gguf_file.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

/// A GGUF file with one f32 matrix of 4 rows of 8, all ones.
std::string tiny_gguf(const std::vector<std::pair<std::string, uint32_t>>& numbers,
                      const std::string& tensor, uint64_t rows = 4) {
  GgufFile file;
  for (const auto& [key, value] : numbers) file.set(key, value);
  file.add_matrix(tensor, 8, std::vector(8 * rows, 1.0F));
  return file.bytes();
}

}  // namespace

using ModelFile = GgmlTest;

TEST_F(ModelFile, GivesItsShapesAndItsWeights) {
  write("m.gguf", tiny_gguf({{"x.embedding_length", 8},
                             {"x.attention.head_count", 2},
                             {"x.attention.head_count_kv", 1}},
                            "w.weight"));
  const std::string listed = run("list -b cpu --model m.gguf" + ggml).out;
  EXPECT_THAT(listed, HasSubstr("MUL_MAT(type_a=f32,type_b=f32,m=4,n=512,k=8)\n"));
  EXPECT_THAT(listed,
              HasSubstr("SOFT_MAX(type=f32,ne=[1024,1,1,1],mask=1,nr23=[2,1],scale=0.500000)\n"));
  const Record result =
      jsonl("-b cpu --model m.gguf --data model --dump d -p m=4,n=1,k=8" + ggml).first("result");
  EXPECT_EQ(result["status"], "pass");
  EXPECT_TRUE(read(result["dump"].get<std::string>() + "/weights.npy")
                  .ends_with(tiny_gguf({}, "w.weight").substr(96)));
  EXPECT_EQ(
      shell(result["replay"].get<std::string>() + " --output jsonl").first("result")["inputs"],
      result["inputs"]);
}

TEST_F(ModelFile, GivesTheOtherOpsOfItsLayers) {
  const auto listed = [&](const std::string& tensor) {
    write("m.gguf", tiny_gguf({{"x.embedding_length", 8},
                               {"x.attention.head_count", 2},
                               {"x.attention.head_count_kv", 1},
                               {"x.context_length", 99}},
                              tensor));
    return run("list -b cpu --model m.gguf" + ggml).out;
  };
  EXPECT_THAT(
      listed("token_embd.weight"),
      testing::AllOf(HasSubstr("ARGMAX(type=f32,ne=[4,1,1,1])"),
                     HasSubstr("GET_ROWS(type=f32,n=8,m=4,r=512)"),
                     HasSubstr("SET_ROWS(type_dst=f16,ne=[4,1024,1,1],r=512)"),
                     HasSubstr("MUL(type=f32,ne=[8,1,1,1],nr=[1,512,1,1])"),
                     HasSubstr("ROPE(type=f32,ne_a=[4,2,512,1],n_dims=4,mode=2,n_ctx=99)"),
                     HasSubstr("FLASH_ATTN_EXT(hsk=4,hsv=4,nh=1,nr23=[2,1],kv=1024,nb=1,")));
  EXPECT_THAT(
      listed("blk.0.ffn_gate_exps.weight"),
      testing::AllOf(
          HasSubstr("MUL_MAT_ID(type_a=f32,type_b=f32,n_mats=1,n_used=1,b=1,m=4,n=512,k=8)"),
          HasSubstr("SWIGLU(type=f32,ne_a=[4,512,1,1],split)"),
          HasSubstr("MUL_MAT_VEC_FUSION(type=f32,m=1,n=4,k=8,use_id=1,b=1,")));
  expect_pass("-b cpu --model m.gguf --data model -o MUL_MAT_ID,MUL_MAT_VEC_FUSION" + ggml);
}

TEST_F(ModelFile, IsReadFromAllItsParts) {
  write("m-00001-of-00002.gguf", tiny_gguf({{"split.count", 2}, {"split.no", 0}}, "a.weight"));
  expect_refusal("list --model m-00001-of-00002.gguf" + ggml, "m-00002-of-00002.gguf");
  write("m-00002-of-00002.gguf", tiny_gguf({{"split.count", 2}, {"split.no", 1}}, "b.weight", 6));
  EXPECT_THAT(run("list --model m-00001-of-00002.gguf" + ggml).out,
              testing::AllOf(HasSubstr("m=4,"), HasSubstr("m=6,")));
}

TEST_F(ModelFile, IsRefusedIfCutOff) {
  const std::string whole = tiny_gguf({}, "w.weight");
  for (const size_t length : {size_t{0}, size_t{30}, whole.size() - 1}) {
    write("m.gguf", whole.substr(0, length));
    expect_refusal("-b cpu --model m.gguf" + ggml, "cut off");
  }
}

TEST_F(ModelFile, ExportedGraphsGiveTheOpsThatWeHave) {
  // Op 28 is MUL_MAT and op 2 is ADD; type 2 is q4_0.
  const std::string product =
      "28 0 5 3 1 1 1 10 2 2 64 5 1 1 18 36 180 180 0 64 3 1 1 4 256 768 768 ffn\r\n";
  write("graph.txt", product + "2 0 1 1 1 1 0 1 0 1 1 1 1 4 4 4 4 -\n");
  const Ran ran = jsonl("-b cpu --test-file graph.txt" + ggml);
  EXPECT_EQ(ran.first("result")["case"], "MUL_MAT(type_a=q4_0,type_b=f32,m=5,n=3,k=64,prec=f32)");
  EXPECT_THAT(ran.first("run")["notes"][0].get<std::string>(), HasSubstr("1 x ADD"));
  // Op 39 is GET_ROWS. Op 24 is RMS_NORM, and its parameter the bits of 0.5.
  write("graph.txt", "24 0 8 2 1 1 1 1056964608 1 0 8 2 1 1 4 32 64 64 norm\n");
  EXPECT_EQ(run("list --test-file graph.txt" + ggml).out,
            "RMS_NORM(type=f32,ne=[8,2,1,1],eps=0.500000)\n");
  write("graph.txt",
        "2 0 8 6 1 1 0 2 0 8 6 1 1 4 32 192 192 0 8 1 1 1 4 32 32 32 sum\n"
        "39 0 8 2 1 1 0 2 1 8 9 1 1 2 16 144 144 26 2 1 1 1 4 8 8 8 embeddings\n");
  EXPECT_EQ(run("list --test-file graph.txt" + ggml).out,
            "ADD(type=f32,ne=[8,1,1,1],nr=[1,6,1,1])\nGET_ROWS(type=f16,n=8,m=9,r=2)\n");
  write("graph.txt", product + product.substr(0, 30));
  expect_refusal("-b cpu --test-file graph.txt" + ggml, "graph.txt:2: the line is cut off");
}

TEST_F(ModelFile, ExportedGraphsKeepASliceAndNameWhatTheyLose) {
  const auto exported = [&](const std::string& parameters, const std::string& activations) {
    write("graph.txt", "28 0 8 4 3 1 " + parameters + " 2 1 64 8 3 1 2 128 3072 9216 0 64 4 3 1 " +
                           activations + " kq\n");
    return jsonl("-b cpu --test-file graph.txt" + ggml);
  };
  const Ran slice = exported("0", "4 256 1024 3072");
  EXPECT_EQ(slice.first("result")["case"],
            "MUL_MAT(type_a=f16,type_b=f32,m=8,n=4,k=64,bs=[3,1],m_v=24)");
  EXPECT_FALSE(slice.first("run").contains("notes"));
  EXPECT_THAT(exported("0", "4 768 256 3072").first("run")["notes"].dump(),
              HasSubstr("the strides of line 1 (MUL_MAT)"));
  EXPECT_THAT(exported("2 0 1", "4 256 1024 3072").first("run")["notes"].dump(),
              HasSubstr("the hints of line 1 (MUL_MAT)"));
}

}  // namespace test_ops
