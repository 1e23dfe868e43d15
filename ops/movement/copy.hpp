#pragma once

#include "ops/movement/movement.hpp"

namespace test_ops {

/// Copies the elements of one tensor, in order, into another of any type, shape and strides.
struct Cpy {
  static constexpr std::string_view name = "CPY";
  static constexpr Axes axes = row_axes;

  Type type_src{};
  Type type_dst{};
  Shape ne_src{10, 10, 10, 1};
  /// Each of these is all zeros where it is not used.
  Shape ne_dst{};
  Shape permute_src{};
  Shape permute_dst{};
  bool src_transpose = false;
  /// The shape of the tensor whose corner is written.
  Shape dst_alloc{};

  Fields fields();
  /// Older logs call the source's shape `ne`.
  bool assign_alias(std::string_view key, std::string_view value);
  Graph graph() const;
  double work() const { return elementwise_work(ne_src); }
  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type_dst); }
  static std::vector<Cpy> suite(const SuiteRequest& request);
};

/// CONT and DUP: a dense copy of a view.
struct DenseCopy {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  Shape ne;
  Type type{};
  /// CONT copies one row of each matrix. With neither this nor `permute`, it transposes.
  bool use_view_slice = false;
  Shape permute{};

  Fields fields();
  Graph graph() const;
  double work() const { return elementwise_work(ne); }
  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }
  std::vector<DenseCopy> suite(const SuiteRequest& request) const;

  bool is_cont() const { return name == ops::cont.name; }
};

}  // namespace test_ops
