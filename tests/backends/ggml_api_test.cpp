// Our declarations against ggml's own headers.

#include <gtest/gtest.h>

#include "backends/ggml/library/api.hpp"

#if __has_include(<ggml.h>)
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml.h>
#include <gguf.h>

namespace test_ops::ggml {

template <typename T>
struct Ours {
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <typename T>
using OursOf = typename Ours<T>::Type;

template <typename T>
struct Ours<T*> {
  using Type = OursOf<T>*;
};
template <typename T>
struct Ours<const T> {
  using Type = const OursOf<T>;
};
template <typename Result, typename... Arguments>
struct Ours<Result(Arguments...)> {
  using Type = OursOf<Result>(OursOf<Arguments>...);
};

#define TEST_OPS_SAME(theirs, ours) \
  template <>                       \
  struct Ours<theirs> {             \
    using Type = ggml::ours;        \
  };
TEST_OPS_SAME(ggml_context, Context)
TEST_OPS_SAME(ggml_cgraph, ComputeGraph)
TEST_OPS_SAME(ggml_tensor, Tensor)
TEST_OPS_SAME(ggml_init_params, InitParams)
TEST_OPS_SAME(ggml_type_traits, TypeTraits)
TEST_OPS_SAME(ggml_backend, Queue)
TEST_OPS_SAME(ggml_backend_reg, Registry)
TEST_OPS_SAME(ggml_backend_device, Device)
TEST_OPS_SAME(ggml_backend_buffer, Buffer)
TEST_OPS_SAME(ggml_backend_buffer_type, BufferType)
TEST_OPS_SAME(ggml_gallocr, Allocator)
TEST_OPS_SAME(ggml_backend_sched, Scheduler)
TEST_OPS_SAME(ggml_backend_meta_split_state, SplitState)
TEST_OPS_SAME(gguf_context, Gguf)
TEST_OPS_SAME(gguf_init_params, GgufParams)

TEST(GgmlApi, FunctionsMatchTheHeaders) {
#define TEST_OPS_CHECK_GGUF(name, ...) \
  EXPECT_TRUE((std::is_same_v<OursOf<decltype(name)>, __VA_ARGS__>)) << #name;
#define TEST_OPS_CHECK(name, ...) TEST_OPS_CHECK_GGUF(ggml_##name, __VA_ARGS__)
  TEST_OPS_GGML_FUNCTIONS(TEST_OPS_CHECK)
  TEST_OPS_GGML_OPTIONAL_FUNCTIONS(TEST_OPS_CHECK)
  TEST_OPS_GGUF_FUNCTIONS(TEST_OPS_CHECK_GGUF)
}

TEST(GgmlApi, StructuresAndConstantsMatchTheHeaders) {
#define TEST_OPS_CHECK_MEMBER(type, member) \
  EXPECT_EQ(offsetof(type, member), offsetof(OursOf<type>, member)) << #member
  TEST_OPS_CHECK_MEMBER(ggml_tensor, buffer);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, ne);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, nb);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, op_params);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, flags);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, src);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, view_src);
  TEST_OPS_CHECK_MEMBER(ggml_tensor, data);
  TEST_OPS_CHECK_MEMBER(ggml_type_traits, type_size);
  TEST_OPS_CHECK_MEMBER(ggml_type_traits, to_float);
  TEST_OPS_CHECK_MEMBER(ggml_init_params, no_alloc);
  TEST_OPS_CHECK_MEMBER(gguf_init_params, ctx);
  TEST_OPS_CHECK_MEMBER(ggml_backend_meta_split_state, ne);
  TEST_OPS_CHECK_MEMBER(ggml_backend_meta_split_state, n_segments);
  EXPECT_EQ(sizeof(ggml_backend_meta_split_state), sizeof(ggml::SplitState));
  EXPECT_EQ(GGML_BACKEND_SPLIT_AXIS_MIRRORED, ggml::split_axis_mirrored);
  EXPECT_EQ(GGML_TENSOR_FLAG_OUTPUT, ggml::flag_output);
  EXPECT_EQ(GGML_TENSOR_FLAG_COMPUTE, ggml::flag_compute);
  EXPECT_EQ(sizeof(ggml_backend_feature), sizeof(ggml::Feature));
  EXPECT_EQ(
      (std::vector<int>{GGML_TYPE_I8, GGML_PREC_F32, GGML_STATUS_SUCCESS, GGML_STATUS_ALLOC_FAILED,
                        GGML_BACKEND_BUFFER_USAGE_ANY, GGML_BACKEND_BUFFER_USAGE_WEIGHTS,
                        GGML_BACKEND_BUFFER_USAGE_COMPUTE, GGML_LOG_LEVEL_DEBUG, GGUF_TYPE_UINT16,
                        GGUF_TYPE_UINT32, GGUF_TYPE_INT32, GGUF_TYPE_FLOAT32, GGUF_TYPE_ARRAY}),
      (std::vector<int>{ggml::type_i8, ggml::precision_f32, ggml::status_success,
                        ggml::status_alloc_failed, ggml::usage_any, ggml::usage_weights,
                        ggml::usage_compute, ggml::log_level_debug, ggml::gguf_type_uint16,
                        ggml::gguf_type_uint32, ggml::gguf_type_int32, ggml::gguf_type_float32,
                        ggml::gguf_type_array}));
}

}  // namespace test_ops::ggml
#else
TEST(GgmlApi, MatchesTheHeaders) {
  GTEST_SKIP() << "no ggml";
}
#endif
