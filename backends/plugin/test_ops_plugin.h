/* Put your own kernels under test: export test_ops_get_plugin from a shared library, and run
 *     test-ops -b plugin:./libmine.so
 * A plugin keeps working with every later test-ops. It is offered only the ops that it lists, and
 * never a case that needs a parameter newer than its version. */
#ifndef TEST_OPS_PLUGIN_H
#define TEST_OPS_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TEST_OPS_PLUGIN_VERSION 1

/* Laid out as in ggml: ne[0] is innermost, and nb holds the strides in bytes. */
struct test_ops_tensor {
  const char* type; /* "f32", "q4_0", ...; NULL for an input that the case goes without */
  int64_t ne[4];
  int64_t nb[4];
  void* data; /* NULL while `contract` is asked */
};

struct test_ops_parameter {
  const char* name;
  const char* text; /* as in a case string */
  double value;     /* of a single number or flag; otherwise 0 */
};

/* docs/ops.md gives each op's inputs, in order, and its parameters. */
struct test_ops_call {
  const char* op;
  const struct test_ops_tensor* inputs;
  size_t input_count;
  struct test_ops_tensor output; /* dense; an in-place op has it on top of its first input */
  const struct test_ops_parameter* parameters;
  size_t parameter_count;
};

/* Calls come from one thread at a time, not always the same. Returned strings stay yours. */
struct test_ops_plugin {
  uint32_t version; /* TEST_OPS_PLUGIN_VERSION */
  const char* description;
  const char* ops; /* separated by commas: "MUL_MAT,SOFT_MAX" */

  /* The name of the precision contract that the kernel keeps on this case, such as "f32", or NULL
   * if it does not support the case. docs/tolerances.md lists the contracts. */
  const char* (*contract)(const struct test_ops_call* call);
  /* Computes the output and waits for it. Returns NULL, or an error message. */
  const char* (*run)(const struct test_ops_call* call);

  /* All NULL for tensors in host memory. Otherwise `allocate` gives device memory aligned to 256
   * bytes, or NULL, and the copies wait and return like `run`. */
  void* (*allocate)(size_t bytes);
  void (*release)(void* memory);
  const char* (*upload)(void* device, const void* host, size_t bytes);
  const char* (*download)(void* host, const void* device, size_t bytes);
};

/* Returns NULL if the plugin cannot start, such as when there is no device. */
__attribute__((visibility("default"))) const struct test_ops_plugin* test_ops_get_plugin(void);

/* A parameter's value, or 0 if the op has none of that name. */
static inline double test_ops_value(const struct test_ops_call* call, const char* name) {
  for (size_t i = 0; i < call->parameter_count; ++i) {
    if (__builtin_strcmp(call->parameters[i].name, name) == 0) return call->parameters[i].value;
  }
  return 0;
}

#ifdef __cplusplus
}
#endif

#endif
