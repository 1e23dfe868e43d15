#include "backends/ggml/peer/preload/answer.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace test_ops::ggml::peer {
namespace {

/// Writes go to its end.
std::FILE* open_shared_file(const char* mode) {
  std::FILE* file = std::fopen(std::getenv(file_variable), mode);
  if (file == nullptr) _exit(2);
  return file;
}

}  // namespace

void receive(std::span<std::byte> bytes) {
  static std::FILE* const file = open_shared_file("re");
  if (std::fread(bytes.data(), 1, bytes.size(), file) != bytes.size()) _exit(2);
}

const Orders& orders() {
  static const Orders given = [] {
    Orders read;
    receive(std::as_writable_bytes(std::span(&read, 1)));
    return read;
  }();
  return given;
}

int64_t printed_so_far() {
  std::fflush(stdout);
  return lseek(STDOUT_FILENO, 0, SEEK_CUR);
}

void answer(Part part, std::span<const std::byte> bytes, int64_t printed) {
  static std::FILE* const file = open_shared_file("ae");
  const Head head{part, printed, bytes.size()};
  std::fwrite(&head, sizeof head, 1, file);
  std::fwrite(bytes.data(), 1, bytes.size(), file);
  // What comes next may end the program, unless it only lists its cases.
  if (part != Part::graph && std::fflush(file) != 0) _exit(2);
}

}  // namespace test_ops::ggml::peer
