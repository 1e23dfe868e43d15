#pragma once

#include <array>
#include <concepts>
#include <string_view>
#include <vector>

#include "ops/cases/field.hpp"
#include "ops/cases/suite_rules.hpp"
#include "ops/data/sample.hpp"
#include "ops/tensor/layout.hpp"

namespace test_ops {

using Pair = std::array<int64_t, 2>;

/// What a failure message calls one dimension of an output, such as "row" and "m".
struct Axis {
  std::string_view noun;
  std::string_view index;
};

/// What ops/ knows of an op. reference/ and tolerances/ add functions overloaded on the struct.
template <typename T>
concept Op = requires(T op, const Sample& sample, const SuiteRequest& request) {
  { T::name } -> std::convertible_to<std::string_view>;
  { T::axes } -> std::convertible_to<std::array<Axis, 4>>;
  { op.fields() } -> std::same_as<Fields>;
  // Throws std::invalid_argument if the parameters make no sense together.
  { op.signature() } -> std::same_as<Signature>;
  // Names a variant that parses but that we cannot judge; empty otherwise.
  { op.missing_variant() } -> std::same_as<std::string>;
  // Roughly the operations in one sample.
  { op.work() } -> std::same_as<double>;
  // Those that `perf` counts; 0 for an op that memory bounds.
  { op.flops() } -> std::same_as<double>;
  op.generate(sample);
  { T::suite(request) } -> std::same_as<std::vector<T>>;
};

/// Throws std::invalid_argument unless each is at least 1.
void require_positive(std::string_view name, std::span<const int64_t> sizes);

/// Throws std::invalid_argument for a quantized or integer type.
void require_floats(std::string_view op, const Type& type);

}  // namespace test_ops
