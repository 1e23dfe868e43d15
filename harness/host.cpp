#include "harness/host.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace test_ops {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int64_t available_memory() {
  int64_t bytes = INT64_MAX;
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word;) {
    if (int64_t kibibytes = 0; word == "MemAvailable:" && memory >> kibibytes)
      bytes = kibibytes << 10;
  }
  if (int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    bytes = std::min(bytes, limit);
  return bytes;
}

}  // namespace test_ops
