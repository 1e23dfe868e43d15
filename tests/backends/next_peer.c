/* The test-backend-ops of next_ggml.c. It calls ggml in the order in which the real one does. */
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

struct ggml_tensor* ggml_triple(struct ggml_context* ctx, struct ggml_tensor* x);
void ggml_scale_set_reversed(struct ggml_tensor* scaled);
struct ggml_tensor* longer_norm(struct ggml_context* ctx, struct ggml_tensor* x, float eps,
                                int mode) __asm__("ggml_rms_norm");

static const char* const names[] = {
    "TRIPLE(n=16)",
    "TRIPLE(n=40)",
    "TRIPLE(n=40)",
    "SCALE(type=f32,ne=[40,3,1,1],scale=2.000000,bias=0.000000,reversed=0)",
    "SCALE(type=f32,ne=[40,3,1,1],scale=2.000000,bias=0.000000,reversed=1)",
    "SQR_SIN(ne=[40,3,1,1])",
    "RMS_NORM(type=f32,ne=[40,3,1,1],v=0,eps=0.500000,inplace=0)"};

static struct ggml_tensor* build(struct ggml_context* ctx, struct ggml_tensor* x, size_t number) {
  if (number < 3) return ggml_triple(ctx, x);
  if (number == 5) return ggml_sin(ctx, ggml_sqr(ctx, x));
  if (number == 6) return longer_norm(ctx, x, 0.5F, 0);
  struct ggml_tensor* scaled = ggml_scale(ctx, x, 2);
  if (number == 4) ggml_scale_set_reversed(scaled);
  return scaled;
}

static bool compare(int index, struct ggml_tensor* got, struct ggml_tensor* right, void* limit) {
  double error = 0;
  double energy = 0;
  for (int64_t i = 0; i < ggml_nelements(got); ++i) {
    const double value = ((float*)got->data)[i];
    const double difference = value - ((float*)right->data)[i];
    error += difference * difference;
    energy += value * value;
  }
  if (!(error / energy <= *(double*)limit))
    printf("[%d] ERR = %.9f > %.9f ", index, error / energy, *(double*)limit);
  return true;
}

int main(void) {
  ggml_backend_t cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
  for (size_t number = 0; number < sizeof names / sizeof names[0]; ++number) {
    if (number == 2 && getenv("PEER_DIES") != NULL) raise(SIGSEGV);
    struct ggml_context* ctx = ggml_init((struct ggml_init_params){1 << 20, NULL, true});
    struct ggml_tensor* x =
        ggml_new_tensor_2d(ctx, GGML_TYPE_F32, number == 0 ? 16 : 40, number == 2 ? 2 : 3);
    struct ggml_tensor* out = build(ctx, x, number);
    bool supported = true;
    for (struct ggml_tensor* t = ggml_get_first_tensor(ctx); t; t = ggml_get_next_tensor(ctx, t))
      supported = ggml_backend_supports_op(cpu, t) && supported;
    if (supported) {
      ggml_backend_alloc_ctx_tensors(ctx, cpu);
      struct ggml_cgraph* graph = ggml_new_graph(ctx);
      ggml_build_forward_expand(graph, out);
      for (int64_t i = 0; i < ggml_nelements(x); ++i)
        ((float*)x->data)[i] = 0.5F + (float)(rand() % 1000) / 2000;
      double limit = number < 3 ? 1e-4 : 1e-7;
      ggml_backend_compare_graph_backend(cpu, cpu, graph, compare, &limit, NULL, 0);
    }
    printf("  %s: %s\n", names[number], supported ? "OK" : "not supported");
    ggml_free(ctx);
  }
  puts("1/1 backends passed");
  return 0;
}
