#include "backends/ggml/reproducer/c_text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ops/cases/field.hpp"
#include "ops/composite/script.hpp"
#include "reference/values.hpp"

namespace test_ops::ggml {
namespace {

template <typename Number>
std::string c_number(Number value, std::string_view suffix) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  const std::string digits = fmt::format("{}", value);
  const bool whole = digits.find_first_of(".e") == std::string::npos;
  return fmt::format("{}{}{}", digits, whole ? ".0" : "", suffix);
}

}  // namespace

std::string c_float(float value) {
  return c_number(value, "f");
}

std::string c_double(double value) {
  return c_number(value, "");
}

std::string c_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    const bool plain =
        std::isprint(letter) != 0 && letter != '"' && letter != '\\' && letter != '?';
    quoted += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
  }
  return quoted + '"';
}

std::string c_type_name(const Type& type) {
  return "GGML_TYPE_" + uppercase(type.name);
}

CArray c_array(const Type& type, std::span<const std::byte> bytes) {
  if (type.quantized() || type.minifloat()) {
    CArray array{"uint8_t", {}};
    for (const std::byte byte : bytes) array.elements.push_back(std::to_string(int(byte)));
    return array;
  }
  std::vector<std::byte> copy(bytes.begin(), bytes.end());
  const test_ops::Tensor row{Layout::dense(type, {std::ssize(copy) / type.block_bytes, 1, 1, 1}),
                             copy.data()};
  CArray array{type.integer() ? fmt::format("int{}_t", 8 * type.block_bytes) : "float", {}};
  for (const double value : read_outputs({row}, Codecs())) {
    array.elements.push_back(type.integer() ? fmt::format("{:.0f}", value)
                                            : c_float(static_cast<float>(value)));
  }
  return array;
}

std::vector<std::string> wrapped_list(std::string opening, const std::vector<std::string>& words,
                                      const std::string& closing) {
  constexpr size_t width = 114;
  std::vector<std::string> lines = {std::move(opening)};
  for (size_t i = 0; i < words.size(); ++i) {
    if (lines.back().size() + words[i].size() > width) lines.emplace_back("   ");
    lines.back() += " " + words[i] + (i + 1 < words.size() ? "," : "");
  }
  lines.back() += closing;
  return lines;
}

}  // namespace test_ops::ggml
