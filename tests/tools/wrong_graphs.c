/* Preloaded, it spoils one node of each graph that ggml 1.0's CPU backend runs, before the next
   node reads it. The variables of the environment say which node, and when:

   SPOIL_NODE     its name
   SPOIL_BY       what is added to its outputs; 1 by default
   SPOIL_SOURCE   its second operand in its place, as a stray write might
   SPOIL_LANE     only this output of each row
   SPOIL_EXPERT   only the outputs of this expert
   SPOIL_FROM     only from this token on
   SPOIL_AFTER    only if this many nodes ran before it in the same call, as in a fusion
   SPOIL_OVERLAP  only if its result lies over an operand of the node before it
   SPOIL_RECORDED only if the graph has an id, by which a backend knows one that it has recorded

   SPOIL_SET names a tensor whose first number is spoiled whenever it is set. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ggml_cgraph {
  int capacity, node_count, leaf_count;
  struct ggml_tensor** nodes;
  void* unused[7];
  int order;
  uint64_t id;
};

static double setting(const char* name, double usual) {
  return getenv(name) != NULL ? atof(getenv(name)) : usual;
}

static bool is_named(const struct ggml_tensor* tensor, const char* variable) {
  return getenv(variable) != NULL && strcmp(tensor->name, getenv(variable)) == 0;
}

static void spoil(struct ggml_tensor* node) {
  const int64_t lane = (int64_t)setting("SPOIL_LANE", -1);
  const int64_t expert = (int64_t)setting("SPOIL_EXPERT", -1);
  for (int64_t row = 0; row < node->ne[1] * node->ne[2] * node->ne[3]; ++row) {
    const struct ggml_tensor* ids = node->src[2];
    if (expert >= 0 &&
        ((int32_t*)((char*)ids->data + row / ids->ne[0] * ids->nb[1]))[row % ids->ne[0]] != expert)
      continue;
    if (expert >= 0) fputs("the expert was used\n", stderr);
    for (int64_t i = 0; i < node->ne[0]; ++i) {
      if (lane < 0 || i == lane)
        ((float*)node->data)[row * node->ne[0] + i] += (float)setting("SPOIL_BY", 1);
    }
  }
}

static bool strikes(const struct ggml_cgraph* graph, int index) {
  static int32_t token;
  const struct ggml_tensor* node = graph->nodes[index];
  if (node->op == GGML_OP_ROPE) token = *(int32_t*)node->src[1]->data;
  if (!is_named(node, "SPOIL_NODE")) return false;
  if (getenv("SPOIL_OVERLAP") != NULL &&
      (index == 0 || graph->nodes[index - 1]->src[0]->data != node->data))
    return false;
  return token >= setting("SPOIL_FROM", 0) && index >= setting("SPOIL_AFTER", 0) &&
         (getenv("SPOIL_RECORDED") == NULL || graph->id != 0);
}

static enum ggml_status run(const struct ggml_cgraph* graph, int begin, int end,
                            struct ggml_cplan* plan) {
  static enum ggml_status (*original)(struct ggml_cgraph*, struct ggml_cplan*);
  if (original == NULL)
    *(void**)&original = dlsym(dlopen("libggml-cpu.so.1", RTLD_LAZY), "ggml_graph_compute");
  struct ggml_cgraph part = *graph;
  part.nodes += begin;
  part.node_count = end - begin;
  return original(&part, plan);
}

enum ggml_status ggml_graph_compute(struct ggml_cgraph* cgraph, struct ggml_cplan* cplan) {
  int done = 0;
  for (int i = 0; i < cgraph->node_count; ++i) {
    // Positions are read before a later node takes their memory.
    if (cgraph->nodes[i]->op == GGML_OP_ROPE && done < i) {
      run(cgraph, done, i, cplan);
      done = i;
    }
    if (!strikes(cgraph, i)) continue;
    run(cgraph, done, i + 1, cplan);
    spoil(getenv("SPOIL_SOURCE") != NULL ? cgraph->nodes[i]->src[1] : cgraph->nodes[i]);
    done = i + 1;
  }
  return run(cgraph, done, cgraph->node_count, cplan);
}

void ggml_backend_tensor_set(struct ggml_tensor* tensor, const void* data, size_t offset,
                             size_t size) {
  void (*original)(struct ggml_tensor*, const void*, size_t, size_t) = NULL;
  *(void**)&original = dlsym(RTLD_NEXT, __func__);
  original(tensor, data, offset, size);
  if (is_named(tensor, "SPOIL_SET")) *(float*)tensor->data += 1;
}
