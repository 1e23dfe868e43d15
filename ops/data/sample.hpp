#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ops/formats/codec.hpp"
#include "ops/graph/graph.hpp"
#include "ops/tensor/layout.hpp"
#include "seeds/stream.hpp"

namespace test_ops {

/// The kinds of input data; docs/verdict.md says what each is for.
enum class Profile { uniform, exact, hard, extreme, model, overflow, capture, tiled, sharp };

/// The size of the values that Profile::overflow adds: twice what f16 holds.
inline constexpr float overflow_size = 131000;

const std::string& profile_name(Profile profile);
Profile profile_named(std::string_view name);

/// Which sample of a case.
struct Draw {
  Profile profile = Profile::uniform;
  uint64_t index = 0;

  bool operator==(const Draw&) const = default;
};

/// The weights of a real model.
class WeightSource {
 public:
  virtual ~WeightSource() = default;
  /// The packed rows of each matrix that has this type and row length.
  virtual std::vector<std::span<const std::byte>> matrices(const Type& type,
                                                           int64_t row_length) const = 0;
};

/// For a case that has no reference of ours: another program's tensors, before and after it has
/// computed them.
struct ComparedRun {
  Operands before;
  Operands after;
  /// Whether a kernel may leave those outputs unwritten that this run did.
  bool may_leave_outputs = false;
};

/// One sample's tensors on the host.
struct Sample {
  Operands operands;
  const Codecs& codecs;
  Draw draw;
  /// From the run seed, the case and the profile.
  uint64_t key = 0;
  /// For Profile::model.
  const WeightSource* weights = nullptr;
  /// The same tensors as the backend left them; null before it has run.
  const Operands* computed = nullptr;
  /// Mostly null.
  const ComparedRun* compared = nullptr;

  const Tensor& input(size_t position) const { return operands.inputs[position]; }
  Stream stream(uint16_t tensor) const { return {key, draw.index, tensor}; }
  /// For changing a tensor that has been drawn.
  Stream second_stream(uint16_t tensor) const { return stream(tensor | 0x4000); }

  /// Draws each row of an input from U(-1, 1), lets `shape(row, values)` change it, and writes it.
  template <typename Shaper>
  void fill_rows(size_t position, Stream& stream, Shaper shape) const {
    const Tensor& tensor = input(position);
    std::vector<float> values(tensor.shape[0]);
    for (int64_t row = 0; row < tensor.rows(); ++row) {
      stream.fill_uniform(values);
      shape(row, std::span(values));
      codecs.write_row(tensor, row, values);
    }
  }
};

}  // namespace test_ops
