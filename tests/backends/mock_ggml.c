/* A libggml.so in front of the real one, which behaves as the build or backend that $MOCK names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static bool mocks(const char* name) {
  const char* wanted = getenv("MOCK");
  return wanted != NULL && strcmp(wanted, name) == 0;
}

/* For a mock such as "junk:SILU", or "junk:*" for every op. */
static bool mocks_in(const char* fault, const struct ggml_tensor* node) {
  char of_one[64];
  char of_all[64];
  snprintf(of_one, sizeof of_one, "%s:%s", fault, ggml_op_desc(node));
  snprintf(of_all, sizeof of_all, "%s:*", fault);
  return mocks(of_one) || mocks(of_all);
}

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static bool modules_loaded;

size_t ggml_backend_dev_count(void) {
  return mocks("modules") && !modules_loaded ? 0 : REAL(ggml_backend_dev_count)();
}

void ggml_backend_load_all_from_path(const char* dir_path) {
  char path[4096];
  snprintf(path, sizeof path, "%s/libggml-module.so", dir_path);
  modules_loaded = dlopen(path, RTLD_NOW) != NULL;
}

const char* ggml_backend_reg_name(ggml_backend_reg_t reg) {
  const char* wanted = getenv("MOCK");
  if (wanted != NULL && strncmp(wanted, "cuda-", strlen("cuda-")) == 0) return "CUDA";
  if (mocks("two-gpus")) return "GPU";
  return mocks("reorders") ? "OpenCL" : REAL(ggml_backend_reg_name)(reg);
}

/* They have room for spare workers, and SQR ends the process. */
static bool mocks_large_gpu(void) {
  return mocks("large-gpu") || mocks("exclusive-gpu");
}

bool ggml_backend_buft_is_host(ggml_backend_buffer_type_t buft) {
  return !mocks("two-gpus") && !mocks_large_gpu() && REAL(ggml_backend_buft_is_host)(buft);
}

void ggml_backend_dev_memory(ggml_backend_dev_t device, size_t* free, size_t* total) {
  REAL(ggml_backend_dev_memory)(device, free, total);
  if (mocks_large_gpu()) *free = *total = (size_t)80 << 30;
}

ggml_backend_t ggml_backend_dev_init(ggml_backend_dev_t device, const char* params) {
  static int lock = -1;
  if (mocks("exclusive-gpu") && lock < 0) lock = open("lock", O_CREAT, 0600);
  if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0) return NULL;
  return REAL(ggml_backend_dev_init)(device, params);
}

void ggml_backend_tensor_set_2d(struct ggml_tensor* tensor, const void* data, size_t offset,
                                size_t size, size_t n_copies, size_t stride_tensor,
                                size_t stride_data) {
  REAL(ggml_backend_tensor_set_2d)
  (tensor, data, offset, size, n_copies, mocks("dense-rows") ? size : stride_tensor, stride_data);
}

struct ggml_tensor* ggml_view_4d(struct ggml_context* ctx, struct ggml_tensor* a, int64_t ne0,
                                 int64_t ne1, int64_t ne2, int64_t ne3, size_t nb1, size_t nb2,
                                 size_t nb3, size_t offset) {
  struct ggml_tensor* view = REAL(ggml_view_4d)(ctx, a, ne0, ne1, ne2, ne3, nb1, nb2, nb3, offset);
  /* Room for one more source moves all that follows the sources. */
  if (mocks("more-sources")) {
    memmove(&view->view_offs, &view->view_src, 3 * sizeof(size_t));
    view->view_src = NULL;
  }
  return view;
}

const char* ggml_version(void) {
  if (mocks("unstamped")) return NULL;
  return mocks("future") ? "1.7.0" : REAL(ggml_version)();
}

struct ggml_tensor* ggml_timestep_embedding(struct ggml_context* ctx, struct ggml_tensor* timesteps,
                                            int dim, int max_period) {
  struct ggml_tensor* result = REAL(ggml_timestep_embedding)(
      ctx, timesteps, mocks("even-rows") ? dim + dim % 2 : dim, max_period);
  result->op_params[0] = dim;
  return result;
}

struct ggml_tensor* ggml_flash_attn_ext(struct ggml_context* ctx, struct ggml_tensor* q,
                                        struct ggml_tensor* k, struct ggml_tensor* v,
                                        struct ggml_tensor* mask, float scale, float max_bias,
                                        float logit_softcap) {
  if (mocks("padded-masks")) GGML_ASSERT(mask->ne[1] >= GGML_PAD(q->ne[1], 64));
  return REAL(ggml_flash_attn_ext)(ctx, q, k, v, mask, scale, max_bias, logit_softcap);
}

static void reorder(struct ggml_tensor* weights) {
  for (size_t i = 0; i < ggml_nbytes(weights); ++i) ((unsigned char*)weights->data)[i] ^= 0x11;
}

static float in_f16(float value) {
  return ggml_fp16_to_fp32(ggml_fp32_to_fp16(value));
}

/* For dense matrices, over 32 lanes. */
static void add_in_f16(struct ggml_tensor* out) {
  const int64_t k = out->src[0]->ne[0];
  for (int64_t i = 0; i < ggml_nelements(out); ++i) {
    const ggml_fp16_t* w = (ggml_fp16_t*)out->src[0]->data + i % out->ne[0] * k;
    const float* x = (float*)out->src[1]->data + i / out->ne[0] * k;
    float lanes[32] = {0};
    for (int64_t l = 0; l < k; ++l)
      lanes[l % 32] = in_f16(lanes[l % 32] + ggml_fp16_to_fp32(w[l]) * in_f16(x[l]));
    for (int width = 16; width > 0; width /= 2) {
      for (int lane = 0; lane < width; ++lane)
        lanes[lane] = in_f16(lanes[lane] + lanes[lane + width]);
    }
    ((float*)out->data)[i] = lanes[0];
  }
}

static void spoil(struct ggml_tensor* node) {
  if (node->type != GGML_TYPE_F32) {
    memset(node->data, 0x85, ggml_type_size(node->type));
    return;
  }
  for (int64_t i = 0; i < ggml_nelements(node); ++i) {
    int64_t at[4];
    ggml_unravel_index(node, i, &at[0], &at[1], &at[2], &at[3]);
    size_t offset = 0;
    for (int axis = 0; axis < 4; ++axis) offset += at[axis] * node->nb[axis];
    *(float*)((char*)node->data + offset) = -12345;
  }
}

static int aborts;

static void after_computing(struct ggml_tensor* node) {
  if (node->op == GGML_OP_VIEW || node->op == GGML_OP_RESHAPE) return;
  static int later_nodes;
  if (mocks_in("junk", node) || (aborts > 0 && mocks("cuda-damaged")) ||
      (aborts > 0 && mocks("cuda-racy") && later_nodes++ == 0))
    spoil(node);
  if (mocks_in("wrong-codes", node))
    ((unsigned char*)node->data)[ggml_type_size(node->type) / 2] ^= 0xFF;
  if (mocks_in("lost-block", node)) memset(node->data, 0, ggml_type_size(node->type));
  if (mocks_in("one-more", node)) ++*(int64_t*)node->data;
  if (mocks_in("segfault", node)) raise(SIGSEGV);
  if (mocks_in("overrun", node)) memset((char*)node->data + ggml_nbytes(node), 0, 4);
  if (mocks_in("far-overrun", node)) memset((char*)node->data + ggml_nbytes(node) + 4096, 0, 4096);
  for (int64_t i = 0; mocks("future") && i < ggml_nelements(node); ++i)
    ((float*)node->data)[i] = in_f16(((float*)node->data)[i]);
  if (node->op != GGML_OP_MUL_MAT) return;
  if (mocks("reorders")) reorder(ggml_set_name(node->src[0], "done"));
  if (mocks("f16-sums") && node->src[0]->type == GGML_TYPE_F16) add_in_f16(node);
}

static void leave_process_number(void) {
  FILE* list = fopen("computed", "a");
  fprintf(list, "%d\n", getpid());
  fclose(list);
}

static enum ggml_status compute_alone(ggml_backend_t backend, struct ggml_tensor* node) {
  struct ggml_context* context =
      ggml_init((struct ggml_init_params){.mem_size = ggml_graph_overhead(), .no_alloc = true});
  struct ggml_cgraph* graph = ggml_new_graph(context);
  ggml_graph_add_node(graph, node);
  const enum ggml_status status = REAL(ggml_backend_graph_compute)(backend, graph);
  ggml_free(context);
  return status;
}

/* As a device whose every result is an f16, also within a fusion. */
static enum ggml_status compute_in_f16(ggml_backend_t backend, struct ggml_cgraph* cgraph) {
  for (int i = 0; i < ggml_graph_n_nodes(cgraph); ++i) {
    struct ggml_tensor* node = ggml_graph_node(cgraph, i);
    const enum ggml_status status = compute_alone(backend, node);
    if (status != GGML_STATUS_SUCCESS) return status;
    if (node->type != GGML_TYPE_F32 || node->view_src != NULL || !ggml_is_contiguous(node))
      continue;
    for (int64_t j = 0; j < ggml_nelements(node); ++j)
      ((float*)node->data)[j] = in_f16(((float*)node->data)[j]);
  }
  return GGML_STATUS_SUCCESS;
}

enum ggml_status ggml_backend_graph_compute(ggml_backend_t backend, struct ggml_cgraph* cgraph) {
  if (mocks("large-gpu") && ggml_graph_node(cgraph, 0)->op == GGML_OP_UNARY) leave_process_number();
  if (mocks("f16-device")) return compute_in_f16(backend, cgraph);
  for (int i = 0; i < ggml_graph_n_nodes(cgraph); ++i) {
    struct ggml_tensor* node = ggml_graph_node(cgraph, i);
    if (mocks("fuses-scales") && node->op == GGML_OP_RESHAPE)
      GGML_ASSERT(ggml_backend_buffer_get_usage(node->view_src->buffer) ==
                  GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    if ((mocks("cuda-asserts") || mocks("cuda-damaged") || mocks("cuda-racy") ||
         mocks("cuda-stuck")) &&
        node->op == GGML_OP_SQR)
      GGML_ABORT("abort %d", ++aborts);
    if (mocks("cuda-stuck") && aborts > 0) GGML_ABORT("abort %d", ++aborts);
    if (mocks("wants-8-threads") && node->op == GGML_OP_POOL_2D)
      GGML_ASSERT(REAL(ggml_graph_plan)(cgraph, 8, NULL).n_threads == 8);
    if (mocks_large_gpu() && node->op == GGML_OP_SQR) raise(SIGSEGV);
    if (mocks("cuda-errs")) GGML_ABORT("abort %d: CUDA error", ++aborts);
    if (mocks("wants-f32") && node->op == GGML_OP_MUL_MAT && node->src[0]->type == GGML_TYPE_F32)
      GGML_ASSERT(node->op_params[0] == GGML_PREC_F32);
    /* Its name says that a tensor was reordered, and no upload clears that. */
    if (mocks("reorders") && node->op == GGML_OP_MUL_MAT && strcmp(node->src[0]->name, "done") == 0)
      reorder(node->src[0]);
  }
  const enum ggml_status status = REAL(ggml_backend_graph_compute)(backend, cgraph);
  for (int i = 0; i < ggml_graph_n_nodes(cgraph); ++i) after_computing(ggml_graph_node(cgraph, i));
  return status;
}
