#include "harness/workers/processes/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <system_error>
#include <thread>

#include "backends/system/system.hpp"
#include "ops/cases/field.hpp"

namespace test_ops {
namespace {

off_t output_size(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_size : 0;
}

std::string read_output(int descriptor, off_t start, size_t most) {
  std::string text(most, '\0');
  text.resize(std::max<ssize_t>(pread(descriptor, text.data(), most, start), 0));
  return text;
}

}  // namespace

int create_output_file() {
  const int descriptor = open_memory_file();
  if (descriptor < 0 || fcntl(descriptor, F_SETFL, O_APPEND) != 0) {
    throw std::system_error(errno, std::generic_category(), "creating a worker's output");
  }
  return descriptor;
}

void clear_output(int descriptor) {
  if (output_size(descriptor) > 0) std::ignore = ftruncate(descriptor, 0);
}

void limit_output(int descriptor) {
  if (output_size(descriptor) > 64 << 20) clear_output(descriptor);
}

void wait_for_quiet(int descriptor) {
  for (off_t seen = -1; seen != output_size(descriptor);) {
    seen = output_size(descriptor);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
}

std::string last_output(int descriptor) {
  constexpr off_t most = 2000;
  return std::string(
      trimmed(read_output(descriptor, std::max<off_t>(output_size(descriptor) - most, 0), most)));
}

std::string sanitizer_findings(int descriptor) {
  constexpr std::string_view mark = "========= ";
  constexpr size_t most = 800;
  std::istringstream lines(read_output(descriptor, 0, output_size(descriptor)));
  std::string findings;
  for (std::string line; findings.size() < most && std::getline(lines, line);) {
    if (!line.starts_with(mark)) continue;
    const std::string_view text = trimmed(std::string_view(line).substr(mark.size()));
    const bool routine =
        text.empty() || text == "COMPUTE-SANITIZER" || text.find(" SUMMARY: ") != std::string::npos;
    // racecheck reports races within cuBLAS's own kernels for Hopper, which no caller can cause.
    const bool is_in_cublas = text.find(" access at nvjet_") != std::string::npos;
    if (!routine && !is_in_cublas) findings.append(text).append("\n");
  }
  return findings;
}

}  // namespace test_ops
