#pragma once

#include <cstdlib>
#include <cstring>

#include "backends/backend.hpp"

namespace test_ops {

/// A prepared case whose arena is in this process's memory.
class HostPrepared : public Prepared {
 public:
  explicit HostPrepared(const Arena& arena)
      : memory_(static_cast<std::byte*>(std::aligned_alloc(256, arena.bytes())), std::free) {
    if (!memory_) throw std::bad_alloc();
  }

  void upload(std::span<const std::byte> image) override { upload_part(0, image); }
  void download(std::span<std::byte> image) override { download_part(0, image); }

  void upload_part(int64_t offset, std::span<const std::byte> bytes) override {
    std::memcpy(base() + offset, bytes.data(), bytes.size());
  }
  void download_part(int64_t offset, std::span<std::byte> bytes) override {
    std::memcpy(bytes.data(), base() + offset, bytes.size());
  }

 protected:
  std::byte* base() const { return memory_.get(); }

 private:
  std::unique_ptr<std::byte, void (*)(void*)> memory_;
};

}  // namespace test_ops
