#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/ggml/peer/wire.hpp"

namespace test_ops::ggml::peer {

/// One run of a test-backend-ops program on the CPU, with our library in it.
class ProgramRun {
 public:
  using Bytes = std::span<const std::byte>;

  struct Answer {
    Bytes bytes;
    /// What the program printed, from where this part of the answer began.
    std::string_view printed;

    std::string_view text() const {
      return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    }
  };

  /// Waits for its end. `memory` follows the orders. Throws std::invalid_argument if it cannot
  /// start, or has no shared ggml.
  ProgramRun(const std::string& program, const Orders& orders, double most_seconds,
             const std::vector<Bytes>& memory = {});
  ProgramRun(const ProgramRun&) = delete;
  ProgramRun& operator=(const ProgramRun&) = delete;

  std::vector<Answer> answers(Part part) const;
  std::string_view printed() const { return printed_; }
  bool has_exited() const { return has_exited_; }
  /// How it ended, with its last words.
  const std::string& ending() const { return ending_; }

 private:
  std::string written_;
  size_t answer_start_ = 0;
  std::string printed_;
  std::string ending_;
  bool has_exited_ = false;
};

}  // namespace test_ops::ggml::peer
