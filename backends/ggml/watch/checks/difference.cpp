#include "backends/ggml/watch/checks/difference.hpp"

#include <cmath>
#include <cstring>

namespace test_ops::watch {

std::vector<float> decoded(const Tensor* tensor, Bytes bytes) {
  const ggml::TypeTraits& type = type_of(tensor);
  if (tensor->type != ggml::type_f32 && type.to_float == nullptr) return {};
  std::vector<float> values(bytes.size() / type.type_size * type.blck_size);
  if (tensor->type == ggml::type_f32) {
    std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
  } else {
    type.to_float(bytes.data(), values.data(), std::ssize(values));
  }
  return values;
}

double nmse_between(const Tensor* tensor, Bytes got, Bytes expected) {
  const std::vector<float> ours = decoded(tensor, expected);
  const std::vector<float> theirs = decoded(tensor, got);
  if (ours.empty()) return NAN;
  double error = 0;
  double total = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    if (std::isfinite(ours[i]) != std::isfinite(theirs[i])) return INFINITY;
    if (!std::isfinite(ours[i])) continue;
    const double apart = static_cast<double>(theirs[i]) - ours[i];
    error += apart * apart;
    total += static_cast<double>(ours[i]) * ours[i];
  }
  return error == 0 ? 0 : error / total;
}

std::string differing_bytes(Bytes got, Bytes expected, size_t offset) {
  if (std::memcmp(got.data(), expected.data(), got.size()) == 0) return {};
  size_t count = 0;
  for (size_t i = 0; i < got.size(); ++i) count += got[i] != expected[i] ? 1 : 0;
  const auto first = std::ranges::mismatch(got, expected).in1 - got.begin();
  return std::to_string(count) + " of " + std::to_string(got.size()) +
         " bytes, the first at offset " + std::to_string(offset + first);
}

}  // namespace test_ops::watch
