#include "harness/plan/build_digest.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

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

std::string build_digest(const std::string& paths) {
  // A sum, since the order in which libraries load may differ.
  uint64_t sum = 0;
  std::istringstream words(paths);
  std::string path;
  for (std::string word; std::getline(words, word, ' ');) {
    // A path may hold blanks too.
    path += (path.empty() ? "" : " ") + word;
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path, absent)) continue;
    sum += file_digest(path);
    path.clear();
  }
  return sum == 0 ? "" : fmt::format("{:016x}", sum);
}

}  // namespace test_ops
