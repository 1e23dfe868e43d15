/* A libggml.so in front of the real one, as a later version might be. It has a new op, a new
 * parameter of SCALE, and a fusion of SQR with SIN. $NEXT names a fault or a changed constructor.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <ggml-backend.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* No version runs this one, so its number is free. */
static const enum ggml_op new_op = GGML_OP_FLASH_ATTN_BACK;

static bool is_next(const char* name) {
  const char* wanted = getenv("NEXT");
  return wanted != NULL && strcmp(wanted, name) == 0;
}

/* As on a GPU, the kernels of the reference are others. */
static bool has_fault(const char* name) {
  return is_next(name) && strcmp(program_invocation_short_name, "test-backend-ops") != 0;
}

const char* ggml_op_name(enum ggml_op op) {
  return op == new_op ? "TRIPLE" : REAL(ggml_op_name)(op);
}

const char* ggml_op_desc(const struct ggml_tensor* t) {
  return t->op == new_op ? "TRIPLE" : REAL(ggml_op_desc)(t);
}

struct ggml_tensor* ggml_triple(struct ggml_context* ctx, struct ggml_tensor* x) {
  struct ggml_tensor* result = ggml_dup_tensor(ctx, x);
  result->op = new_op;
  result->src[0] = x;
  return result;
}

void ggml_scale_set_reversed(struct ggml_tensor* scaled) {
  scaled->op_params[2] = 1;
}

/* The same symbol, with one more parameter. */
struct ggml_tensor* longer_norm(struct ggml_context* ctx, struct ggml_tensor* x, float eps,
                                int mode) __asm__("ggml_rms_norm");
struct ggml_tensor* longer_norm(struct ggml_context* ctx, struct ggml_tensor* x, float eps,
                                int mode) {
  if (is_next("refusing-constructor")) GGML_ASSERT(x->ne[0] == 1);
  if (is_next("shifted-constructor")) return *(struct ggml_tensor* volatile*)(size_t)mode;
  struct ggml_tensor* result = REAL(ggml_rms_norm)(ctx, x, is_next("other-constructor") ? 1 : eps);
  if (is_next("longer-constructor")) result->op_params[1] = mode;
  return result;
}

static bool is_fused(const struct ggml_tensor* node) {
  return node->op == GGML_OP_SIN && node->src[0]->op == GGML_OP_SQR &&
         (node->src[0]->flags & GGML_TENSOR_FLAG_OUTPUT) == 0;
}

static void compute_new(struct ggml_tensor* node) {
  const int64_t count = ggml_nelements(node);
  const float* x = (is_fused(node) ? node->src[0] : node)->src[0]->data;
  float* out = node->data;
  if (node->op == new_op) {
    for (int64_t i = 0; i < count - is_next("unwritten"); ++i) out[i] = 3 * x[i];
    if (has_fault("op") && node->ne[0] > 32) out[count - 1] = x[count - 1];
    if (has_fault("overrun")) out[count] = 0;
    /* The peer's case allows this much. */
    if (has_fault("coarse")) out[0] += 0.01F;
  } else if (is_fused(node)) {
    for (int64_t i = 0; i < count; ++i) out[i] = sinf(has_fault("fusion") ? x[i] : x[i] * x[i]);
  } else if (!has_fault("parameter")) {
    for (int64_t i = 0; i < count; ++i) out[i] = 2 * x[count - 1 - i];
  }
}

enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph* cgraph) {
  struct ggml_tensor* first = ggml_graph_node(cgraph, 0);
  const bool is_new = first->op == new_op;
  const enum ggml_status status =
      is_new ? GGML_STATUS_SUCCESS : REAL(ggml_backend_graph_compute)(backend, cgraph);
  for (int i = 0; i < ggml_graph_n_nodes(cgraph); ++i) {
    struct ggml_tensor* node = ggml_graph_node(cgraph, i);
    if (node->op == new_op || is_fused(node) || (node->op == GGML_OP_SCALE && node->op_params[2]))
      compute_new(node);
  }
  return status;
}
