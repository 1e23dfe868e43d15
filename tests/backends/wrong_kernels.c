// Preloaded, it takes the place of four kernels of ggml's CPU backend. WRONG_KERNEL names the
// fault.
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static int is_chosen(const char* fault) {
  const char* chosen = getenv("WRONG_KERNEL");
  return chosen != NULL && strcmp(chosen, fault) == 0;
}

void ggml_vec_swiglu_f32(int count, float* out, const float* gate, const float* up) {
  if (is_chosen("crash")) abort();
  const float most_gate = is_chosen("clamped") ? 20 : INFINITY;
  for (int i = 0; i < count; ++i) {
    const float value = gate[i] > most_gate ? most_gate : gate[i];
    out[i] = value / (1 + expf(-value)) * up[i];
  }
  if (is_chosen("tail") && count % 64 != 0) out[count - 1] = 0;
  static int calls;
  if (is_chosen("race") && ++calls % 3 == 0) out[0] += 1;
  if (is_chosen("race-elsewhere") && ++calls % 3 == 0) out[count - 1] += 1;
  if (is_chosen("last-bit") && ++calls % 3 == 0) out[1] = nextafterf(out[1], 0);
  if (is_chosen("nan")) out[0] = NAN;
  if (is_chosen("stray")) out[count] = 1;
  if (is_chosen("input-gap")) ((float*)gate)[count] = 1;
}

static void* original_of(const char* name) {
  void* library = dlopen("libggml-cpu.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == NULL) library = dlopen("libggml-cpu.so.0", RTLD_LAZY | RTLD_NOLOAD);
  if (library == NULL) abort();
  return dlsym(library, name);
}

void quantize_row_q8_0(const float* values, char* blocks, long count) {
  void (*original)(const float*, char*, long) = NULL;
  *(void**)&original = original_of(__func__);
  original(values, blocks, count);
  if (is_chosen("stray-byte")) blocks[count / 32 * 34] = 1;
}

void ggml_vec_dot_f16_f32(int count, float* sum, size_t sums, void* x, size_t xs, void* y,
                          size_t ys, int rows) {
  void (*original)(int, float*, size_t, void*, size_t, void*, size_t, int) = NULL;
  *(void**)&original = original_of(__func__);
  original(is_chosen("dot-tail") && count % 8 != 0 ? count - 1 : count, sum, sums, x, xs, y, ys,
           rows);
}

void ggml_compute_forward_rms_norm_mul_fused(const void* thread, void* norm, void* product) {
  void (*original)(const void*, void*, void*) = NULL;
  *(void**)&original = original_of(__func__);
  if (!is_chosen("fused")) original(thread, norm, product);
}
