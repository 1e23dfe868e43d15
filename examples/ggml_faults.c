/* The faults of docs/ggml.md, shown with ggml alone.
 *   cc ggml_faults.c -I$GGML/include -L$GGML/lib -lggml -lggml-base -o ggml_faults
 *   ./ggml_faults CPU count-equal */
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml.h>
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

int main(int count, char** words) {
  if (count != 3 || (backend = ggml_backend_init_by_name(words[1], NULL)) == NULL) {
    fputs("usage: ggml_faults DEVICE count-equal|overflow|batches|heads|sink|precision\n", stderr);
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
  return 0;
}
