// Stands in for libcupti. A kernel under test calls mock_launch where a GPU's driver would report.
#include <stddef.h>
#include <stdint.h>

struct CallbackData {
  int site;
  const char* function_name;
  const void* parameters;
  void* result;
  const char* symbol_name;
};

static const char* const functions[] = {NULL, "cuMemAlloc", "cuLaunchKernel", "cuLaunchHostFunc"};
enum { driver_domain = 1, launch_id = 2, function_count = 4 };

static void (*callback)(void*, int, uint32_t, const void*);
static int enabled[function_count];

int cuptiSubscribe(void** subscriber, void (*given)(void*, int, uint32_t, const void*), void* own) {
  *subscriber = own;
  callback = given;
  return 0;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char** name) {
  if (domain != driver_domain || id >= function_count) return 1;
  *name = functions[id];
  return 0;
}

int cuptiEnableCallback(uint32_t enable, void* subscriber, int domain, uint32_t id) {
  (void)subscriber;
  enabled[id] = enable && domain == driver_domain;
  return 0;
}

void mock_launch(const char* symbol) {
  for (uint32_t id = 1; id < function_count; ++id) {
    // The name holds anything in a call that is no launch of a kernel.
    const struct CallbackData data = {0, functions[id], NULL, NULL, id == launch_id ? symbol : "?"};
    if (enabled[id]) callback(NULL, driver_domain, id, &data);
  }
}
