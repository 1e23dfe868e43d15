#pragma once

#include <optional>

#include "backends/ggml/found_cases.hpp"
#include "backends/ggml/library.hpp"

namespace test_ops::ggml {

/// A GGUF file, or all the parts of a split one: described by ggml's reader, and mapped.
class Model final : public WeightSource {
 public:
  /// Throws std::invalid_argument.
  Model(const std::string& ggml_dir, const std::string& path);

  /// Each distinct weight shape and type at decode and prefill sizes, and the attention shapes.
  FoundCases cases() const;
  std::vector<std::span<const std::byte>> matrices(const Type& type,
                                                   int64_t row_length) const override;

 private:
  struct Weights {
    std::string name;
    Layout layout;
    const std::byte* data;
  };

  void read_part(const std::string& path);
  void read_numbers(const Gguf* file);
  std::optional<int64_t> number(std::string_view key_ending) const;
  void add_attention(std::vector<Case>& cases) const;

  Library ggml_;
  std::vector<std::shared_ptr<void>> mappings_;
  std::vector<Weights> weights_;
  std::map<std::string, int64_t> numbers_;
};

}  // namespace test_ops::ggml
