/* A correct SOFT_MAX without masks, which misbehaves in each way that $MODE lists. Most of the
 * ways strike rows of 33. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <test_ops_plugin.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static int calls, allocations, live_allocations, lost;

static int mode(const char* name) {
  const char* modes = getenv("MODE");
  return modes != NULL && strstr(modes, name) != NULL;
}

static int number(const char* variable) {
  return getenv(variable) == NULL ? 0 : atoi(getenv(variable));
}

__attribute__((constructor)) static void load(void) {
  if (mode("exit-at-load")) exit(0);
  if (!mode("float-mode")) return;
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040); /* As -ffast-math does. */
#endif
}

__attribute__((destructor)) static void unload(void) {
  if (mode("exit-at-unload")) _exit(0);
}

static const char* contract(const struct test_ops_call* call) {
  if (mode("declines") && call->output.ne[0] == 33) return NULL;
  return mode("loose") ? "bf16-output" : "f32";
}

static void leave_a_daemon(void) {
  int started[2];
  if (pipe(started) != 0) abort();
  if (fork() == 0) {
    setsid();
    FILE* file = fopen("daemons", "a");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    close(started[1]);
    sleep(100);
    _exit(0);
  }
  close(started[1]);
  if (read(started[0], &started[1], 1) != 0) abort();
  close(started[0]);
}

static void run_a_child(void) {
  const pid_t child = fork();
  if (child == 0) quick_exit(0);
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0) abort();
}

static void misuse_sockets(void) {
  for (int descriptor = 3; descriptor < 100; ++descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) continue;
    if (mode("scribbles")) dprintf(descriptor, "a line for a log that was closed\n");
    if (mode("closes")) close(descriptor);
  }
}

static void misbehave(void) {
  if (mode("daemon")) leave_a_daemon();
  if (mode("child-exits")) run_a_child();
  if (mode("aborts")) abort();
  if (mode("hangs")) sleep(100);
  if (mode("plain-exit")) exit(0);
  if (mode("raw-exit")) _exit(0);
  if (mode("quick-exit")) quick_exit(0);
  misuse_sockets();
}

static void compute(const struct test_ops_call* call) {
  const int64_t* ne = call->output.ne;
  const double scale = test_ops_value(call, "scale");
  for (int64_t row = 0; row < ne[1] * ne[2] * ne[3]; ++row) {
    const float* x = (const float*)call->inputs[0].data + row * ne[0];
    float* y = (float*)call->output.data + row * ne[0];
    double top = -INFINITY, sum = 0;
    for (int64_t i = 0; i < ne[0]; ++i) top = fmax(top, scale * x[i]);
    for (int64_t i = 0; i < ne[0]; ++i) sum += exp(scale * x[i] - top);
    for (int64_t i = 0; i < ne[0]; ++i) y[i] = (float)(exp(scale * x[i] - top) / sum);
  }
}

/* Under mock_cupti.c: prepare(float*), and then soft_max<32,false> or soft_max<64,ragged>. */
static void tell_of_launches(int64_t length) {
  void (*launch)(const char*) = NULL;
  *(void**)&launch = dlsym(dlopen("libcupti.so", RTLD_NOW), "mock_launch");
  launch("_Z7preparePf");
  launch(length <= 32      ? "_Z8soft_maxILi32ELb0EEvPf"
         : length % 2 == 0 ? "_Z8soft_maxILi64ELb0EEvPf"
                           : "_Z8soft_maxILi64ELb1EEvPf");
}

static void spoil_rows(const struct test_ops_call* call) {
  const int64_t* ne = call->output.ne;
  float* y = call->output.data;
  for (int64_t row = 0; mode("noisy") && row < ne[1]; row += 2)
    y[row * ne[0]] = nextafterf(y[row * ne[0]], 1);
  const int64_t row = number("SPOILT_ROW");
  if (mode("row-off")) y[row * ne[0]] *= 1.01f;
  if (mode("row-nan")) y[row * ne[0]] = NAN;
  if (mode("row-of-input")) ((float*)call->inputs[0].data)[row * ne[0]] += 1;
  if (mode("row-past-end")) y[ne[0] * ne[1]] = 0;
}

static const char* run(const struct test_ops_call* call) {
  const int64_t length = call->output.ne[0];
  ++calls;
  if (length == 33) misbehave();
  if (mode("sticky") && length == 33) lost = 1;
  if (lost) return "the device is lost";
  if (mode("silent-loss") && length == 33 && calls % 3 == 0) lost = 1;
  if (mode("float-mode") && fegetround() != FE_UPWARD) return "my rounding mode was changed";
  if (mode("default-signals") && signal(SIGPIPE, SIG_DFL) != SIG_DFL) return "SIGPIPE is ignored";
  if (mode("launches")) tell_of_launches(length);
  if (mode("races") && length > 32 && getenv("UNDER_SANITIZER") != NULL)
    fputs("========= Error: Race reported between Write access at soft_max\n", stderr);
  compute(call);
  spoil_rows(call);
  if (calls == number("WRONG_CALL") || length <= number("WRONG_UP_TO") ||
      (mode("wrong") && (length == 33 || length == 34)))
    *(float*)call->output.data += 0.5f;
  if (mode("rounds-later")) fesetround(FE_DOWNWARD);
  return NULL;
}

static void* allocate(size_t bytes) {
  if ((mode("leaks") && ++allocations > 4) || (mode("small") && bytes > 100000) ||
      (mode("one-at-a-time") && live_allocations > 0))
    return NULL;
  ++live_allocations;
  return aligned_alloc(256, (bytes + 255) / 256 * 256);
}

static void release(void* memory) {
  --live_allocations;
  free(memory);
}

static const char* copy(void* to, const void* from, size_t bytes) {
  memcpy(to, from, bytes);
  return NULL;
}

const struct test_ops_plugin* test_ops_get_plugin(void) {
  static const struct test_ops_plugin host = {
      TEST_OPS_PLUGIN_VERSION, "unruly", "SOFT_MAX", contract, run, 0, 0, 0, 0};
  static const struct test_ops_plugin device = {
      TEST_OPS_PLUGIN_VERSION, "unruly", "SOFT_MAX", contract, run, allocate, release, copy, copy};
  return mode("device") ? &device : &host;
}
