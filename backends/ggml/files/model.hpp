#pragma once

#include <optional>

#include "backends/ggml/library/library.hpp"
#include "ops/data/sample.hpp"

namespace test_ops::ggml {

/// A GGUF file, or all the parts of a split one: described by ggml's reader, and mapped.
class Model final : public WeightSource {
 public:
  /// Throws std::invalid_argument.
  Model(const std::string& ggml_dir, const std::string& path);

  struct Weights {
    std::string name;
    Layout layout;
    const std::byte* data;
  };

  /// Those that are multiplied as matrices.
  const std::vector<Weights>& weights() const { return weights_; }
  std::vector<std::span<const std::byte>> matrices(const Type& type,
                                                   int64_t row_length) const override;

  // Values above zero, by the end of their keys, which begin with the architecture's name.
  std::optional<int64_t> number(std::string_view key_ending) const;
  std::optional<float> real(std::string_view key_ending) const;
  /// Whether the name of some tensor holds this text.
  bool has_tensor_like(std::string_view part) const {
    return names_.find(part) != std::string::npos;
  }

 private:
  void read_part(const std::string& path);
  void read_numbers(const Gguf* file);

  Library ggml_;
  std::vector<std::shared_ptr<void>> mappings_;
  std::vector<Weights> weights_;
  std::map<std::string, int64_t> numbers_;
  std::map<std::string, float> reals_;
  /// Of all its tensors, a line each.
  std::string names_;
};

}  // namespace test_ops::ggml
