/* A program for `watch`. It runs the small graph that its first argument names, and prints the sum
   of the finite results. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct ggml_context* context;
static struct ggml_context* weights;
static struct ggml_tensor* last_node;
static int argument;

static struct ggml_tensor* floats(int64_t length, int64_t rows, int64_t batches) {
  return ggml_new_tensor_3d(context, GGML_TYPE_F32, length, rows, batches);
}

static struct ggml_tensor* integers(int64_t length, int64_t rows) {
  return ggml_new_tensor_2d(context, GGML_TYPE_I32, length, rows);
}

/* The integers are `argument` and the four that follow it. */
static void fill(struct ggml_tensor* tensor) {
  const int64_t count = ggml_nelements(tensor);
  float* values = malloc(count * sizeof(float));
  int32_t* bytes = malloc(ggml_nbytes(tensor));
  for (int64_t i = 0; i < count; ++i) values[i] = 2 * (float)drand48() - 1;
  if (tensor->type == GGML_TYPE_I32) {
    for (int64_t i = 0; i < count; ++i) bytes[i] = argument + (int32_t)(i * 3 % 5);
  } else {
    ggml_quantize_chunk(tensor->type, values, bytes, 0, ggml_nrows(tensor), tensor->ne[0], NULL);
  }
  ggml_backend_tensor_set(tensor, bytes, 0, ggml_nbytes(tensor));
  free(values);
  free(bytes);
}

static struct ggml_tensor* rope(void) {
  return ggml_rope_ext(context, floats(64, 1, 4), integers(4, 1), NULL, 64, 0, 4096, 1e4f, 0.25f, 1,
                       1, 32, 1);
}

static struct ggml_tensor* product(enum ggml_type type, int64_t rows) {
  return ggml_mul_mat(context, ggml_new_tensor_2d(weights, type, 32, rows), floats(32, 3, 1));
}

/* Two sequences, which each list 8 rows of a cache of 32. Row -1 is padding, and masked. */
static struct ggml_tensor* attention(void) {
  struct ggml_tensor* keys = ggml_new_tensor_3d(context, GGML_TYPE_F16, 32, 32, 2);
  struct ggml_tensor* rows = integers(8, 2);
  struct ggml_tensor* is_row =
      ggml_step(context, ggml_scale_bias(context, ggml_cast(context, rows, GGML_TYPE_F32), 1, 1));
  struct ggml_tensor* mask = ggml_cast(
      context, ggml_reshape_4d(context, ggml_log(context, is_row), 8, 1, 1, 2), GGML_TYPE_F16);
  return ggml_flash_attn_ext_rows(context, ggml_new_tensor_4d(context, GGML_TYPE_F32, 32, 1, 4, 2),
                                  keys, ggml_dup_tensor(context, keys), mask, rows, 0.2f, 0, 0);
}

/* As llama.cpp's samplers drop tokens, and then apply a temperature. */
static struct ggml_tensor* sampler(void) {
  struct ggml_tensor* logits = floats(64, 1, 1);
  struct ggml_tensor* bias = ggml_log(context, ggml_step(context, logits));
  return ggml_soft_max(context, ggml_scale(context, ggml_add(context, logits, bias), 1.25f));
}

static struct ggml_tensor* with_word(struct ggml_tensor* node, int word, int32_t value) {
  node->op_params[word] = value;
  return node;
}

static struct ggml_tensor* with_operand(struct ggml_tensor* node, int source) {
  node->src[source] = floats(4, 1, 1);
  return node;
}

static struct ggml_tensor* adamw(void) {
  struct ggml_tensor* trained = floats(8, 3, 1);
  ggml_set_param(trained);
  return ggml_opt_step_adamw(context, trained, floats(8, 3, 1), floats(8, 3, 1),
                             ggml_sqr(context, floats(8, 3, 1)),
                             ggml_sigmoid(context, floats(7, 1, 1)));
}

/* The result reads a state, which the graph then overwrites. */
static struct ggml_tensor* reader_of_state(void) {
  struct ggml_tensor* state = ggml_new_tensor_1d(weights, GGML_TYPE_F32, 8);
  struct ggml_tensor* result = ggml_add(context, ggml_sqr(context, floats(8, 1, 1)), state);
  ggml_set_name(result, "reader");
  last_node = ggml_cpy(context, floats(8, 1, 1), ggml_view_1d(context, state, 8, 0));
  return result;
}

static struct ggml_tensor* build(const char* name) {
#define GRAPH(known, result) \
  if (strcmp(name, known) == 0) return result
  GRAPH("rope", rope());
  GRAPH("untruncated", ggml_rope_set_truncate(rope(), false));
  GRAPH("adamw", adamw());
  GRAPH("accumulator", with_word(product(GGML_TYPE_F16, 256), 0, argument));
  GRAPH("hint", with_word(product(GGML_TYPE_F16, 8), 2, argument));
  GRAPH("activations", with_word(product(GGML_TYPE_Q8_0, 8), 3, argument));
  GRAPH("sum-word", with_word(ggml_add(context, floats(4, 1, 1), floats(4, 1, 1)), 0, 1));
  GRAPH("copy-operand", with_operand(ggml_cpy(context, floats(4, 1, 1), floats(4, 1, 1)), 2));
  GRAPH("experts", ggml_mul_mat_id(context, floats(32, 4, 5), floats(32, 2, 1), integers(2, 1)));
  GRAPH("clamped-gate", ggml_swiglu_clamp(context, floats(8, 1, 1), floats(8, 1, 1), 0.5f));
  GRAPH("sleep", ggml_sleep(context, floats(8, 1, 1), 1));
  GRAPH("attention", attention());
  GRAPH("sampler", sampler());
  GRAPH("root", ggml_sqrt(context, floats(8, 1, 1)));
  GRAPH("tall", product(argument == 0 ? GGML_TYPE_Q4_0 : GGML_TYPE_F16, 1 << 18));
  GRAPH("cache", ggml_get_rows(context, ggml_new_tensor_2d(context, GGML_TYPE_Q8_0, 256, 1024),
                               integers(2, 1)));
  GRAPH("parallel", ggml_relu(context, product(GGML_TYPE_F32, 8)));
  GRAPH("state", reader_of_state());
  abort();
}

/* Each of two devices has half of every row of a product's operands. */
static struct ggml_backend_meta_split_state halves(const struct ggml_tensor* tensor, void* user) {
  (void)user;
  if (tensor->op == GGML_OP_NONE)
    return (struct ggml_backend_meta_split_state){GGML_BACKEND_SPLIT_AXIS_0, {16, 16}, {1}, 1};
  return (struct ggml_backend_meta_split_state){tensor->op == GGML_OP_MUL_MAT
                                                    ? GGML_BACKEND_SPLIT_AXIS_PARTIAL
                                                    : GGML_BACKEND_SPLIT_AXIS_MIRRORED,
                                                {0},
                                                {1},
                                                1};
}

static void move_last_node_first(ggml_backend_t backend, struct ggml_cgraph* graph) {
  (void)backend;
  struct ggml_tensor** nodes = ggml_graph_nodes(graph);
  memmove(nodes + 1, nodes, (ggml_graph_n_nodes(graph) - 1) * sizeof nodes[0]);
  nodes[0] = last_node;
}

/* Argument 1 gives the backend a wrong optimizer, and 2 takes any hook out of its table. */
static enum ggml_status schedule(ggml_backend_t backend, struct ggml_cgraph* graph) {
  enum { compute_in_1_0 = 13, optimize_in_1_0 = 16 };
  void (**table)(ggml_backend_t, struct ggml_cgraph*) = (void*)backend;
  void (*const compute)(ggml_backend_t, struct ggml_cgraph*) = table[compute_in_1_0];
  ggml_backend_sched_t scheduler = ggml_backend_sched_new(&backend, NULL, 1, 2048, false, false);
  if (argument == 1) table[optimize_in_1_0] = move_last_node_first;
  if (argument == 2) table[compute_in_1_0] = compute;
  ggml_build_forward_expand(graph, last_node);
  return ggml_backend_sched_graph_compute(scheduler, graph);
}

static void allocate(struct ggml_context* tensors, ggml_backend_t backend, bool are_weights) {
  if (ggml_get_first_tensor(tensors) == NULL) return;
  ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(tensors, backend);
  if (are_weights) ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
  for (struct ggml_tensor* tensor = ggml_get_first_tensor(tensors); tensor != NULL;
       tensor = ggml_get_next_tensor(tensors, tensor)) {
    if (tensor->op == GGML_OP_NONE) fill(tensor);
  }
}

/* A program's own symbols come before those of a preloaded library. Under "bound" these hide ggml's
   calls to itself, as -Bsymbolic-functions does. */
static void* callee(const char* library, const char* name) {
  const char* mock = getenv("MOCK");
  const bool is_bound = mock != NULL && strcmp(mock, "bound") == 0;
  return dlsym(is_bound ? dlopen(library, RTLD_LAZY) : RTLD_NEXT, name);
}

enum ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend,
                                                  struct ggml_cgraph* cgraph) {
  __typeof__(ggml_backend_graph_compute_async)* next = callee("libggml-base.so.1", __func__);
  return next(backend, cgraph);
}

enum ggml_status ggml_graph_compute(struct ggml_cgraph* cgraph, struct ggml_cplan* cplan) {
  __typeof__(ggml_graph_compute)* next = callee("libggml-cpu.so.1", __func__);
  return next(cgraph, cplan);
}

int main(int count, char** words) {
  argument = count > 2 ? atoi(words[2]) : 0;
  context = ggml_init((struct ggml_init_params){1 << 20, NULL, true});
  weights = ggml_init((struct ggml_init_params){1 << 20, NULL, true});
  ggml_backend_dev_t cpu = ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);
  ggml_backend_dev_t pair[] = {cpu, cpu};
  ggml_backend_t backend = ggml_backend_dev_init(
      strcmp(words[1], "parallel") == 0 ? ggml_backend_meta_device(pair, 2, halves, NULL) : cpu,
      NULL);
  struct ggml_tensor* result = build(words[1]);
  struct ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, result);
  allocate(weights, backend, true);
  allocate(context, backend, false);
  if ((last_node != NULL ? schedule : ggml_backend_graph_compute)(backend, graph) !=
      GGML_STATUS_SUCCESS)
    return 1;
  float* values = malloc(ggml_nbytes(result));
  ggml_backend_tensor_get(result, values, 0, ggml_nbytes(result));
  double sum = 0;
  for (int64_t i = 0; i < ggml_nelements(result); ++i) sum += isfinite(values[i]) ? values[i] : 0;
  printf("%a\n", sum);
  free(values);
  return 0;
}
