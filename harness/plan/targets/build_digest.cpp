#include "harness/plan/targets/build_digest.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "backends/system/system.hpp"
#include "seeds/stream.hpp"

namespace test_ops {
namespace {

uint64_t file_digest(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(1 << 18);
  uint64_t digest = 0;
  while (file.read(block.data(), std::ssize(block)).gcount() > 0)
    digest = stream_key(digest, {block.data(), static_cast<size_t>(file.gcount())});
  return digest;
}

}  // namespace

std::vector<std::string> files_under_test(const BackendInfo& backend) {
  // Our own kernels are in the program.
  if (!backend.details.contains("libraries")) return {running_program()};
  std::vector<std::string> files;
  std::istringstream words(backend.details.at("libraries"));
  std::string path;
  for (std::string word; std::getline(words, word, ' ');) {
    // A path may hold blanks too.
    path += (path.empty() ? "" : " ") + word;
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent)) files.push_back(std::exchange(path, {}));
  }
  return files;
}

std::string build_digest(const BackendInfo& backend) {
  // A sum, since the order in which libraries load may differ.
  uint64_t sum = 0;
  for (const std::string& path : files_under_test(backend)) sum += file_digest(path);
  return sum == 0 ? "" : fmt::format("{:016x}", sum);
}

}  // namespace test_ops
