#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/tensor/layout.hpp"

// What a program of its own must do to show a failure. A backend turns it into source code.
namespace test_ops {

/// The bytes of an input storage, in a form that is short to write down.
struct Filling {
  /// Whole blocks, repeated to the end of the storage; empty for a storage that is no input.
  std::vector<std::byte> pattern;
  /// Floats that take the pattern's place, by their position in the storage.
  std::map<int64_t, float> exceptions{};
};

struct OutputCheck {
  size_t output = 0;
  /// Innermost dimension first.
  int64_t index = 0;
  double right = 0;
  double tolerance = 0;
  double seen = 0;
};

struct Reproduction {
  enum class Criterion {
    /// The fault is there if an output is further off than its tolerance,
    tolerances,
    /// or that, or a zero has the wrong sign,
    signed_zeros,
    /// or the squares of the errors add up to more than `squares_limit`,
    squares,
    /// or, for an op with several right answers, every output is as it was seen.
    same_as_seen
  };

  /// One for each storage, of the graph and of its earlier one.
  std::vector<Filling> fillings;
  std::vector<Filling> earlier_fillings{};
  Criterion criterion = Criterion::tolerances;
  std::vector<OutputCheck> checks{};
  double squares_limit = 0;
  /// A byte of the arena that must stay as it is.
  struct IntactByte {
    int64_t offset;
    /// The aligned four bytes that it lies in. The others may belong to an output.
    int32_t word;
  };
  std::optional<IntactByte> intact{};
  /// 0 for a backend that has no such choice.
  int threads = 0;
  int rounds = 1;
  /// How far two right rounds can differ, anywhere in the tensor of the first check.
  std::optional<double> most_drift{};
  /// The one that failed, of those that the Placement lists; no value if that is unknown.
  std::optional<size_t> schedule{};
  /// 0 unless the fault is a hang.
  int timeout_seconds = 0;
};

struct Reproducer {
  std::string source;
  /// For the compiler, after the file's name.
  std::vector<std::string> compiler_arguments;
};

}  // namespace test_ops
