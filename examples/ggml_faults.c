/* The faults of docs/ggml.md, shown with ggml alone.
 *   cc ggml_faults.c -I$GGML/include -L$GGML/lib -lggml -lggml-base -o ggml_faults
 *   ./ggml_faults CPU count-equal */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct ggml_context* context;
static ggml_backend_t backend;

static void allocate(struct ggml_tensor* out) {
  printf("supported: %d\n", ggml_backend_supports_op(backend, out));
  fflush(stdout);
  ggml_backend_alloc_ctx_tensors(context, backend);
}

static void compute(struct ggml_tensor* out, void* first, size_t bytes) {
  struct ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, out);
  ggml_backend_graph_compute(backend, graph);
  ggml_backend_tensor_get(out, first, 0, bytes);
}

static void fill(struct ggml_tensor* tensor, float value) {
  float* values = malloc(ggml_nelements(tensor) * sizeof(float));
  void* bytes = malloc(ggml_nbytes(tensor));
  for (int64_t i = 0; i < ggml_nelements(tensor); ++i) values[i] = value;
  ggml_quantize_chunk(tensor->type, values, bytes, 0, ggml_nrows(tensor), tensor->ne[0], NULL);
  ggml_backend_tensor_set(tensor, bytes, 0, ggml_nbytes(tensor));
  free(values);
  free(bytes);
}

/* Weights of 1 times activations of `x`. */
static void product(enum ggml_type type, int64_t k, int64_t n, int64_t batches, float x,
                    enum ggml_prec precision) {
  struct ggml_tensor* a = ggml_new_tensor_2d(context, type, k, 16);
  struct ggml_tensor* b = ggml_new_tensor_3d(context, GGML_TYPE_F32, k, n, batches);
  struct ggml_tensor* out = ggml_mul_mat(context, a, b);
  ggml_mul_mat_set_prec(out, precision);
  allocate(out);
  fill(a, 1);
  fill(b, x);
  float got = 0;
  compute(out, &got, sizeof got);
  printf("got %g, expected %g\n", got, (double)k * x);
}

/* Only the second half of the values agree. */
static void count_equal(void) {
  struct ggml_tensor* a = ggml_new_tensor_3d(context, GGML_TYPE_I32, 4, 5, 2);
  struct ggml_tensor* b = ggml_new_tensor_3d(context, GGML_TYPE_I32, 4, 5, 2);
  struct ggml_tensor* out = ggml_count_equal(context, a, b);
  allocate(out);
  int32_t values[40] = {0};
  ggml_backend_tensor_set(a, values, 0, sizeof values);
  memset(values, 1, sizeof values / 2);
  ggml_backend_tensor_set(b, values, 0, sizeof values);
  int64_t got = 0;
  compute(out, &got, sizeof got);
  printf("got %d, expected 20\n", (int)got);
}

/* Rows of two equal logits, beside a sink. */
static void soft_max(int64_t heads, float sink, float expected) {
  struct ggml_tensor* x = ggml_new_tensor_3d(context, GGML_TYPE_F32, 2, 1, heads);
  struct ggml_tensor* sinks = ggml_new_tensor_1d(context, GGML_TYPE_F32, heads);
  struct ggml_tensor* out = ggml_soft_max(context, x);
  if (sink > 0) ggml_soft_max_add_sinks(out, sinks);
  allocate(out);
  fill(x, 1);
  fill(sinks, sink);
  float got = 0;
  compute(out, &got, sizeof got);
  printf("got %g, expected %g\n", got, expected);
}

/* One logit of a long row stands far above the others. */
static void long_row(void) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 20000);
  struct ggml_tensor* out = ggml_soft_max(context, x);
  allocate(out);
  fill(x, 0);
  float got[1025] = {100};
  ggml_backend_tensor_set(x, got, 1024 * sizeof(float), sizeof(float));
  compute(out, got, sizeof got);
  printf("got %g, expected 1\n", got[1024]);
}

/* Prints one float of the output. */
static void show(struct ggml_tensor* out, int64_t index, float expected) {
  float got = 0;
  compute(out, &got, sizeof got);
  ggml_backend_tensor_get(out, &got, index * sizeof got, sizeof got);
  printf("got %g, expected %g\n", got, expected);
}

static void argmax(void) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 4);
  struct ggml_tensor* out = ggml_argmax(context, x);
  allocate(out);
  fill(x, -INFINITY);
  int32_t got = 0;
  compute(out, &got, sizeof got);
  printf("got %d, expected 0 to 3\n", got);
}

/* In place on the first half of each row of fives. The second half must stay as it is. */
static void in_place(bool rope, int64_t heads) {
  struct ggml_tensor* x = ggml_new_tensor_3d(context, GGML_TYPE_F32, 4, 2, heads);
  struct ggml_tensor* zeros = ggml_new_tensor_1d(context, GGML_TYPE_I32, heads);
  struct ggml_tensor* half = ggml_view_3d(context, x, 2, 2, heads, x->nb[1], x->nb[2], 0);
  struct ggml_tensor* out =
      rope ? ggml_rope_ext_inplace(context, half, zeros, NULL, 2, 0, 0, 1e4F, 1, 0, 2, 1, 1)
           : ggml_rms_norm_inplace(context, half, 0);
  allocate(out);
  fill(x, 5);
  ggml_backend_tensor_memset(zeros, 0, 0, ggml_nbytes(zeros));
  show(out, 2, 5);
}

typedef struct ggml_tensor* (*Norm)(struct ggml_context*, struct ggml_tensor*, float);

static void norm_of_columns(Norm norm) {
  struct ggml_tensor* x = ggml_new_tensor_2d(context, GGML_TYPE_F32, 4, 2);
  struct ggml_tensor* out = norm(context, ggml_transpose(context, x), 1);
  allocate(out);
  fill(x, 0);
  show(out, 0, 0);
}

/* As in_place, for the other norms. */
static void norm_in_place(Norm norm, int64_t heads) {
  struct ggml_tensor* x = ggml_new_tensor_3d(context, GGML_TYPE_F32, 4, 2, heads);
  struct ggml_tensor* out =
      norm(context, ggml_view_3d(context, x, 2, 2, heads, x->nb[1], x->nb[2], 0), 1);
  allocate(out);
  fill(x, 5);
  show(out, 2, 5);
}

typedef struct ggml_tensor* (*Function)(struct ggml_context*, struct ggml_tensor*);

static void of_value(Function function, float value, float expected) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1);
  struct ggml_tensor* out = function(context, x);
  allocate(out);
  fill(x, value);
  show(out, 0, expected);
}

/* A function of the first column of a matrix of ones. */
static void of_view(Function function, float expected) {
  struct ggml_tensor* x = ggml_new_tensor_2d(context, GGML_TYPE_F32, 4, 2);
  struct ggml_tensor* out = function(context, ggml_view_2d(context, x, 1, 2, x->nb[1], 0));
  allocate(out);
  fill(x, 1);
  show(out, 1, expected);
}

static void transposed_i16(void) {
  struct ggml_tensor* x = ggml_new_tensor_2d(context, GGML_TYPE_I16, 4, 2);
  struct ggml_tensor* out = ggml_cont(context, ggml_transpose(context, x));
  allocate(out);
  ggml_backend_buffer_clear(x->buffer, 0);
  show(out, 0, 0);
}

/* Two products of zeros, each run twice, whose nodes have the same address. */
static void updated_graph(void) {
  static _Alignas(64) char memory[1 << 20];
  const int64_t shapes[2][3] = {{64, 32, 1}, {128, 128, 128}};
  for (int i = 0; i < 2; ++i) {
    const int64_t* shape = shapes[i];
    context = ggml_init((struct ggml_init_params){sizeof memory, memory, true});
    struct ggml_tensor* a = ggml_new_tensor(context, GGML_TYPE_BF16, 3, shape);
    struct ggml_tensor* out =
        ggml_mul_mat(context, a, ggml_new_tensor(context, GGML_TYPE_F32, 3, shape));
    allocate(out);
    ggml_backend_buffer_clear(a->buffer, 0);
    for (int run = 0; run < 2; ++run) {
      fill(out, 5);
      show(out, 0, 0);
    }
  }
}

/* Two batches of one token, at position 0. The number after that position is not one. */
static void rope_batches(void) {
  struct ggml_tensor* x = ggml_new_tensor_4d(context, GGML_TYPE_F32, 2, 1, 1, 2);
  struct ggml_tensor* numbers = ggml_new_tensor_1d(context, GGML_TYPE_I32, 2);
  struct ggml_tensor* out = ggml_rope(context, x, ggml_view_1d(context, numbers, 1, 0), 2, 0);
  allocate(out);
  fill(x, 1);
  ggml_backend_tensor_set(numbers, (int32_t[]){0, 3}, 0, ggml_nbytes(numbers));
  show(out, 2, 1);
}

/* The same graph twice, but for attn_factor. */
static void stale_graph(void) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 2);
  struct ggml_tensor* zero = ggml_new_tensor_1d(context, GGML_TYPE_I32, 1);
  struct ggml_tensor* once =
      ggml_rope_ext_inplace(context, x, zero, NULL, 2, 0, 0, 1e4F, 1, 0, 1, 1, 1);
  struct ggml_tensor* twice =
      ggml_rope_ext_inplace(context, x, zero, NULL, 2, 0, 0, 1e4F, 1, 0, 2, 1, 1);
  allocate(once);
  fill(x, 1);
  ggml_backend_tensor_memset(zero, 0, 0, ggml_nbytes(zero));
  for (int i = 0; i < 3; ++i) show(once, 0, 1);
  show(twice, 0, 2);
}

/* One pair of a long row turns, so there is one frequency factor. It is the last tensor in memory.
 */
static void rope_factors(void) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1 << 24);
  struct ggml_tensor* zero = ggml_new_tensor_1d(context, GGML_TYPE_I32, 1);
  struct ggml_tensor* factor = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1);
  struct ggml_tensor* out =
      ggml_rope_ext_inplace(context, x, zero, factor, 2, 0, 0, 1e4F, 1, 0, 1, 1, 1);
  allocate(out);
  fill(x, 1);
  fill(factor, 1);
  ggml_backend_tensor_memset(zero, 0, 0, ggml_nbytes(zero));
  show(out, 0, 1);
}

/* One expert of ones, times activations of `x`. */
static void experts(enum ggml_type weights, enum ggml_type activations, int64_t k, int64_t tokens,
                    float x) {
  struct ggml_tensor* a = ggml_new_tensor_2d(context, weights, k, 2);
  struct ggml_tensor* b = ggml_new_tensor_3d(context, activations, k, 1, tokens);
  struct ggml_tensor* ids = ggml_new_tensor_2d(context, GGML_TYPE_I32, 1, tokens);
  struct ggml_tensor* out = ggml_mul_mat_id(context, a, b, ids);
  allocate(out);
  fill(a, 1);
  fill(b, x);
  ggml_backend_tensor_memset(ids, 0, 0, ggml_nbytes(ids));
  show(out, ggml_nelements(out) - 1, (float)k * x);
}

/* Two experts of 7 rows serve one token. The float after their 14 outputs must stay 5. */
static void experts_rows(void) {
  struct ggml_tensor* a = ggml_new_tensor_3d(context, GGML_TYPE_Q4_0, 32, 7, 2);
  struct ggml_tensor* b = ggml_new_tensor_2d(context, GGML_TYPE_F32, 32, 1);
  struct ggml_tensor* ids = ggml_new_tensor_1d(context, GGML_TYPE_I32, 2);
  struct ggml_tensor* memory = ggml_new_tensor_1d(context, GGML_TYPE_F32, 32);
  ggml_backend_alloc_ctx_tensors(context, backend);
  struct ggml_tensor* out = ggml_mul_mat_id(context, a, b, ids);
  ggml_backend_tensor_alloc(memory->buffer, out, memory->data);
  allocate(out);
  fill(a, 1);
  fill(b, 1);
  fill(memory, 5);
  ggml_backend_tensor_set(ids, (int32_t[]){0, 1}, 0, ggml_nbytes(ids));
  float got[15] = {0};
  compute(out, got, sizeof(float));
  ggml_backend_tensor_get(memory, got, 0, sizeof got);
  printf("past the output: got %g, expected 5\n", got[14]);
}

/* The same in a fused gate, where the row past one expert's outputs is the next one's first. */
static void experts_rows_fused(void) {
  enum { rows = 19, used = 64 };
  struct ggml_tensor* gate = ggml_new_tensor_3d(context, GGML_TYPE_Q4_0, 32, rows, used);
  struct ggml_tensor* up = ggml_dup_tensor(context, gate);
  struct ggml_tensor* x = ggml_new_tensor_2d(context, GGML_TYPE_F32, 32, used);
  struct ggml_tensor* ids = ggml_new_tensor_1d(context, GGML_TYPE_I32, used);
  struct ggml_tensor* out = ggml_swiglu_split(context, ggml_mul_mat_id(context, gate, x, ids),
                                              ggml_mul_mat_id(context, up, x, ids));
  allocate(out);
  fill(gate, 1);
  fill(up, 1);
  fill(x, 1);
  for (int32_t slot = 0; slot < used; ++slot) {
    const int32_t expert = used - 1 - slot;
    const float zeros[32] = {0};
    ggml_backend_tensor_set(ids, &expert, slot * sizeof expert, sizeof expert);
    if (slot % 2 == 1) ggml_backend_tensor_set(x, zeros, slot * sizeof zeros, sizeof zeros);
  }
  float got[used * rows] = {0};
  compute(out, got, sizeof got);
  int wrong = 0;
  for (int i = 0; i < used * rows; ++i)
    wrong += fabsf(got[i] - (i / rows % 2 == 1 ? 0 : 1024)) > 10;
  printf("got %d wrong outputs, expected 0\n", wrong);
}

/* Zeros, in a view of the first `k` of `stored` values of each row. */
static void gapped_product(enum ggml_type weights, enum ggml_type activations, int64_t k,
                           int64_t stored, int64_t n, enum ggml_backend_buffer_usage usage) {
  struct ggml_tensor* a = ggml_new_tensor_4d(context, weights, stored, 7, 3, 2);
  struct ggml_tensor* b = ggml_new_tensor_4d(context, activations, stored, n, 6, 2);
  struct ggml_tensor* out =
      ggml_mul_mat(context, ggml_view_4d(context, a, k, 7, 3, 2, a->nb[1], a->nb[2], a->nb[3], 0),
                   ggml_view_4d(context, b, k, n, 6, 2, b->nb[1], b->nb[2], b->nb[3], 0));
  allocate(out);
  ggml_backend_buffer_set_usage(a->buffer, usage);
  ggml_backend_buffer_clear(a->buffer, 0);
  show(out, 0, 0);
}

/* The first 8 of the 24 rows of each head hold ones, and the others zeros. */
static void cache_slice(bool as_experts) {
  struct ggml_tensor* cache = ggml_new_tensor_3d(context, GGML_TYPE_F16, 64, 24, 3);
  struct ggml_tensor* x = ggml_new_tensor_3d(context, GGML_TYPE_F32, 64, as_experts ? 1 : 4, 3);
  struct ggml_tensor* slice = ggml_view_3d(context, cache, 64, 8, 3, cache->nb[1], cache->nb[2], 0);
  struct ggml_tensor* ids = ggml_new_tensor_2d(context, GGML_TYPE_I32, 1, 3);
  struct ggml_tensor* out =
      as_experts ? ggml_mul_mat_id(context, slice, x, ids) : ggml_mul_mat(context, slice, x);
  allocate(out);
  const int32_t experts[3] = {0, 1, 2};
  ggml_backend_tensor_set(ids, experts, 0, sizeof experts);
  fill(cache, 1);
  fill(x, 1);
  const ggml_fp16_t zeros[16 * 64] = {0};
  for (int head = 0; head < 3; ++head)
    ggml_backend_tensor_set(cache, zeros, head * cache->nb[2] + 8 * cache->nb[1], sizeof zeros);
  show(out, ggml_nelements(out) / 3, 64);
}

/* Weights in the CPU's repacking buffer serve two outer batches. */
static void repacked_batches(void) {
  ggml_backend_dev_t device = ggml_backend_get_device(backend);
  ggml_backend_dev_get_extra_bufts_t extra_types = NULL;
  *(void**)&extra_types = ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device),
                                                            "ggml_backend_dev_get_extra_bufts");
  struct ggml_tensor* a = ggml_new_tensor_2d(context, GGML_TYPE_Q4_0, 32, 8);
  ggml_backend_alloc_ctx_tensors_from_buft(context, extra_types(device)[0]);
  struct ggml_tensor* b = ggml_new_tensor_4d(context, GGML_TYPE_F32, 32, 1, 1, 2);
  struct ggml_tensor* out = ggml_mul_mat(context, a, b);
  allocate(out);
  fill(a, 1);
  fill(b, 1);
  show(out, 8, 32);
}

/* Both products are 32, and the limit is 3. */
static void clamped_gate(void) {
  struct ggml_tensor* gate = ggml_new_tensor_2d(context, GGML_TYPE_F32, 32, 2);
  struct ggml_tensor* up = ggml_dup_tensor(context, gate);
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 32);
  struct ggml_tensor* out =
      ggml_swiglu_oai(context, ggml_mul_mat(context, gate, x), ggml_mul_mat(context, up, x), 4, 3);
  allocate(out);
  fill(gate, 1);
  fill(up, 1);
  fill(x, 1);
  show(out, 0, 12);
}

/* Keys of 1 and values of 2. */
static void attention(int64_t key_size, int64_t value_size, float softcap) {
  struct ggml_tensor* q = ggml_new_tensor_3d(context, GGML_TYPE_F32, key_size, 1, 16);
  struct ggml_tensor* k = ggml_new_tensor_2d(context, GGML_TYPE_F16, key_size, 256);
  struct ggml_tensor* v = ggml_new_tensor_2d(context, GGML_TYPE_F16, value_size, 256);
  struct ggml_tensor* mask = ggml_new_tensor_2d(context, GGML_TYPE_F16, 256, 64);
  struct ggml_tensor* out = ggml_flash_attn_ext(context, q, k, v, mask, 1, 0, softcap);
  allocate(out);
  fill(q, 0);
  fill(k, 1);
  fill(v, 2);
  fill(mask, 0);
  show(out, value_size - 1, 2);
}

/* One key, whose value of 2 is every query's output. */
static void capped_padding(void) {
  struct ggml_tensor* q = ggml_new_tensor_2d(context, GGML_TYPE_F32, 128, 64);
  struct ggml_tensor* kv = ggml_new_tensor_1d(context, GGML_TYPE_F16, 128);
  struct ggml_tensor* out = ggml_flash_attn_ext(context, q, kv, kv, NULL, 1, 0, 1);
  allocate(out);
  fill(q, 0);
  fill(kv, 2);
  show(out, 0, 2);
}

/* Fills an f32 tensor with 1, 2, 3 and so on. */
static void count_up(struct ggml_tensor* tensor) {
  for (int64_t i = 0; i < ggml_nelements(tensor); ++i) {
    const float value = (float)(i + 1);
    ggml_backend_tensor_set(tensor, &value, i * sizeof value, sizeof value);
  }
}

/* The row 4 5 6, after four values that go around it. */
static void wide_circle(void) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 6);
  struct ggml_tensor* row = ggml_view_1d(context, x, 3, 3 * sizeof(float));
  struct ggml_tensor* out = ggml_pad_ext_circular(context, row, 4, 0, 0, 0, 0, 0, 0, 0);
  allocate(out);
  count_up(x);
  show(out, 0, 6);
}

static void transposed_sum(void) {
  struct ggml_tensor* x = ggml_new_tensor_2d(context, GGML_TYPE_F32, 3, 2);
  struct ggml_tensor* out = ggml_sum(context, ggml_transpose(context, x));
  allocate(out);
  count_up(x);
  show(out, 0, 21);
}

static void spread_batches(void) {
  struct ggml_tensor* kernel = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1);
  struct ggml_tensor* x = ggml_new_tensor_4d(context, GGML_TYPE_F32, 1, 1, 1, 2);
  struct ggml_tensor* out = ggml_conv_transpose_2d_p0(context, kernel, x, 1);
  allocate(out);
  fill(kernel, 1);
  fill(x, 5);
  show(out, 1, 5);
}

/* The second block of the result should be that of `b`, whose scale is 2 / 127. */
static void joined_blocks(void) {
  struct ggml_tensor* a = ggml_new_tensor_1d(context, GGML_TYPE_Q8_0, 32);
  struct ggml_tensor* b = ggml_new_tensor_1d(context, GGML_TYPE_Q8_0, 32);
  struct ggml_tensor* out = ggml_cast(context, ggml_concat(context, a, b, 0), GGML_TYPE_F32);
  ggml_new_tensor_1d(context, GGML_TYPE_F32, 4096); /* Room for what it writes past the result. */
  allocate(out);
  fill(a, 1);
  fill(b, 2);
  show(out, 32, 2);
}

static void depthwise_f16(void) {
  struct ggml_tensor* kernel = ggml_new_tensor_1d(context, GGML_TYPE_F16, 2);
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 2);
  struct ggml_tensor* out = ggml_conv_2d_dw_direct(context, kernel, x, 1, 1, 0, 0, 1, 1);
  allocate(out);
  fill(kernel, 1);
  fill(x, 5);
  show(out, 0, 10);
}

static void scale_f16(void) {
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F16, 2);
  struct ggml_tensor* out = ggml_scale(context, x, 2);
  allocate(out);
  fill(x, 0);
  show(out, 0, 0);
}

/* Into a tensor with its first three axes in this order. */
static void copy_into_view(enum ggml_type from, enum ggml_type to, int first, int second,
                           int third) {
  struct ggml_tensor* x = ggml_new_tensor_3d(context, from, 32, 32, 32);
  struct ggml_tensor* whole = ggml_new_tensor_3d(context, to, 32, 32, 32);
  struct ggml_tensor* out =
      ggml_cpy(context, x, ggml_permute(context, whole, first, second, third, 3));
  allocate(out);
  fill(x, 0);
  char got = 0;
  compute(out, &got, sizeof got);
  printf("copied\n");
}

static void channels_first(void) {
  struct ggml_tensor* ones = ggml_new_tensor_3d(context, GGML_TYPE_F32, 2, 2, 2);
  struct ggml_tensor* both = ggml_permute(context, ones, 2, 0, 1, 3);
  struct ggml_tensor* out = ggml_conv_2d_direct(context, both, both, 1, 1, 0, 0, 1, 1);
  allocate(out);
  fill(ones, 1);
  show(out, 0, 8);
}

/* With all ones and an empty state, each output is the size of the head. */
static void short_heads(void) {
  struct ggml_tensor* ones = ggml_new_tensor_3d(context, GGML_TYPE_F32, 4, 64, 1);
  struct ggml_tensor* state = ggml_new_tensor_1d(context, GGML_TYPE_F32, 4 * 4 * 64);
  struct ggml_tensor* out = ggml_rwkv_wkv7(context, ones, ones, ones, ones, ones, ones, state);
  allocate(out);
  fill(ones, 1);
  fill(state, 0);
  show(out, 0, 4);
}

/* Returns the gradient of the sum of `y` by `x`, in a graph that `show` can compute. */
static struct ggml_tensor* gradient(struct ggml_tensor* y, struct ggml_tensor* x) {
  struct ggml_tensor* loss = ggml_sum(context, y);
  ggml_set_loss(loss);
  struct ggml_cgraph* graph = ggml_new_graph_custom(context, 64, true);
  ggml_build_forward_expand(graph, loss);
  ggml_build_backward_expand(context, graph, NULL);
  allocate(loss);
  ggml_graph_reset(graph);
  return ggml_graph_get_grad(graph, x);
}

/* The first two lanes do not turn, so their gradient is 1. */
static void offset_gradient(void) {
  void* set_offset = dlsym(RTLD_DEFAULT, "ggml_rope_set_offset");
  if (set_offset == NULL) exit(2);
  struct ggml_tensor* x = ggml_new_tensor_1d(context, GGML_TYPE_F32, 4);
  struct ggml_tensor* position = ggml_new_tensor_1d(context, GGML_TYPE_I32, 1);
  ggml_set_param(x);
  struct ggml_tensor* y = ggml_rope(context, x, position, 2, 0);
  ((struct ggml_tensor * (*)(struct ggml_tensor*, int)) set_offset)(y, 2);
  struct ggml_tensor* out = gradient(y, x);
  const int32_t one = 1;
  ggml_backend_tensor_set(position, &one, 0, sizeof one);
  fill(x, 1);
  show(out, 0, 1);
}

/* SILU of the first row of each matrix, which is 0, where its slope is a half. */
static void view_gradient(void) {
  struct ggml_tensor* x = ggml_new_tensor_3d(context, GGML_TYPE_F32, 1, 2, 2);
  ggml_set_param(x);
  struct ggml_tensor* rows = ggml_view_3d(context, x, 1, 1, 2, x->nb[1], x->nb[2], 0);
  struct ggml_tensor* out = gradient(ggml_silu(context, rows), x);
  const float values[] = {0, 20, 0, 20};
  ggml_backend_tensor_set(x, values, 0, sizeof values);
  show(out, 2, 0.5F);
}

int main(int count, char** words) {
  ggml_backend_load_all();
  if (count != 3 || (backend = ggml_backend_init_by_name(words[1], NULL)) == NULL) {
    fputs("usage: ggml_faults DEVICE FAULT\n", stderr);
    return 2;
  }
  context = ggml_init((struct ggml_init_params){1 << 20, NULL, true});
  const char* fault = words[2];
  if (strcmp(fault, "count-equal") == 0) count_equal();
  if (strcmp(fault, "overflow") == 0) product(GGML_TYPE_Q5_1, 32, 1, 1, 1e4F, GGML_PREC_DEFAULT);
  if (strcmp(fault, "batches") == 0) product(GGML_TYPE_Q4_0, 32, 1, 70000, 1, GGML_PREC_DEFAULT);
  if (strcmp(fault, "precision") == 0) product(GGML_TYPE_BF16, 257, 32, 1, 1, GGML_PREC_F32);
  if (strcmp(fault, "heads") == 0) soft_max(65536, 0, 0.5F);
  if (strcmp(fault, "sink") == 0) soft_max(1, 150, 0);
  if (strcmp(fault, "long-row") == 0) long_row();
  if (strcmp(fault, "argmax") == 0) argmax();
  if (strcmp(fault, "norm-view") == 0) in_place(false, 1);
  if (strcmp(fault, "norm-heads") == 0) in_place(false, 65536);
  if (strcmp(fault, "layer-norm-view") == 0) norm_in_place(ggml_norm_inplace, 1);
  if (strcmp(fault, "layer-norm-heads") == 0) norm_in_place(ggml_norm_inplace, 65536);
  if (strcmp(fault, "l2-norm-view") == 0) norm_in_place(ggml_l2_norm_inplace, 1);
  if (strcmp(fault, "l2-norm-heads") == 0) norm_in_place(ggml_l2_norm_inplace, 65536);
  if (strcmp(fault, "layer-norm-columns") == 0) norm_of_columns(ggml_norm);
  if (strcmp(fault, "l2-norm-columns") == 0) norm_of_columns(ggml_l2_norm);
  if (strcmp(fault, "sqr-view") == 0) of_view(ggml_sqr, 1);
  if (strcmp(fault, "sqrt-view") == 0) of_view(ggml_sqrt, 1);
  if (strcmp(fault, "log-view") == 0) of_view(ggml_log, 0);
  if (strcmp(fault, "sin-view") == 0) of_view(ggml_sin, 0.841471F);
  if (strcmp(fault, "cos-view") == 0) of_view(ggml_cos, 0.540302F);
  if (strcmp(fault, "step") == 0) of_value(ggml_step, 0, 0);
  if (strcmp(fault, "round") == 0) of_value(ggml_round, 0.49999997F, 0);
  if (strcmp(fault, "i16") == 0) transposed_i16();
  if (strcmp(fault, "updated-graph") == 0) updated_graph();
  if (strcmp(fault, "rope-view") == 0) in_place(true, 1);
  if (strcmp(fault, "rope-batches") == 0) rope_batches();
  if (strcmp(fault, "stale-graph") == 0) stale_graph();
  if (strcmp(fault, "rope-factors") == 0) rope_factors();
  if (strcmp(fault, "experts-f16") == 0) experts(GGML_TYPE_F32, GGML_TYPE_F16, 32, 1, 1);
  if (strcmp(fault, "experts-all-f16") == 0) experts(GGML_TYPE_F16, GGML_TYPE_F16, 32, 1, 1);
  if (strcmp(fault, "experts-odd") == 0) experts(GGML_TYPE_F32, GGML_TYPE_F32, 33, 1, 1);
  if (strcmp(fault, "experts-tokens") == 0) experts(GGML_TYPE_Q4_0, GGML_TYPE_F32, 32, 65537, 1);
  if (strcmp(fault, "experts-range") == 0) experts(GGML_TYPE_Q8_0, GGML_TYPE_F32, 256, 40, 1e5F);
  if (strcmp(fault, "experts-rows") == 0) experts_rows();
  if (strcmp(fault, "experts-rows-fused") == 0) experts_rows_fused();
  if (strcmp(fault, "gapped-rows") == 0)
    gapped_product(GGML_TYPE_IQ1_M, GGML_TYPE_F32, 256, 512, 11, GGML_BACKEND_BUFFER_USAGE_ANY);
  if (strcmp(fault, "compute-view") == 0)
    gapped_product(GGML_TYPE_Q4_K, GGML_TYPE_F32, 256, 512, 1, GGML_BACKEND_BUFFER_USAGE_COMPUTE);
  if (strcmp(fault, "odd-stride") == 0)
    gapped_product(GGML_TYPE_F16, GGML_TYPE_F16, 64, 65, 1, GGML_BACKEND_BUFFER_USAGE_ANY);
  if (strcmp(fault, "cache-slice") == 0) cache_slice(false);
  if (strcmp(fault, "experts-slice") == 0) cache_slice(true);
  if (strcmp(fault, "repacked-batches") == 0) repacked_batches();
  if (strcmp(fault, "clamped-gate") == 0) clamped_gate();
  if (strcmp(fault, "soft-cap") == 0) attention(64, 64, 30);
  if (strcmp(fault, "capped-padding") == 0) capped_padding();
  if (strcmp(fault, "wide-circle") == 0) wide_circle();
  if (strcmp(fault, "transposed-sum") == 0) transposed_sum();
  if (strcmp(fault, "spread-batches") == 0) spread_batches();
  if (strcmp(fault, "joined-blocks") == 0) joined_blocks();
  if (strcmp(fault, "depthwise-f16") == 0) depthwise_f16();
  if (strcmp(fault, "channels-first") == 0) channels_first();
  if (strcmp(fault, "scale-f16") == 0) scale_f16();
  if (strcmp(fault, "decoded-columns") == 0) copy_into_view(GGML_TYPE_Q4_0, GGML_TYPE_F32, 1, 0, 2);
  if (strcmp(fault, "quantized-view") == 0) copy_into_view(GGML_TYPE_F32, GGML_TYPE_Q4_0, 0, 2, 1);
  if (strcmp(fault, "short-heads") == 0) short_heads();
  if (strcmp(fault, "offset-gradient") == 0) offset_gradient();
  if (strcmp(fault, "view-gradient") == 0) view_gradient();
  if (strcmp(fault, "latent") == 0) attention(576, 512, 0);
  return 0;
}
