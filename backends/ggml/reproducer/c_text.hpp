#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/tensor/type.hpp"

// Values as C spells them.
namespace test_ops::ggml {

/// Each reads back as the same number.
std::string c_float(float value);
std::string c_double(double value);
std::string c_string(std::string_view text);
std::string c_type_name(const Type& type);

/// The elements of a plain type, or the bytes of a quantized one, and their type in C. The halves
/// are spelled as floats.
struct CArray {
  std::string element_type;
  std::vector<std::string> elements;
};
CArray c_array(const Type& type, std::span<const std::byte> bytes);

/// `opening`, the words with commas between them, and `closing`, in as many lines as they need.
std::vector<std::string> wrapped_list(std::string opening, const std::vector<std::string>& words,
                                      const std::string& closing);

}  // namespace test_ops::ggml
