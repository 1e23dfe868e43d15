#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ops/tensor/layout.hpp"

namespace test_ops {

/// One allocation.
struct Storage {
  std::string name;
  Layout layout;
  /// In a model it lies among the weights, which a backend may ask before it fuses.
  bool constant = false;
};

/// A tensor: all of a storage, or a part of it under any strides.
struct View {
  size_t storage = 0;
  Layout layout;
  int64_t offset = 0;

  /// Calls `action(offset in the storage, bytes)` for each stretch of its elements without a gap.
  template <typename Action>
  void for_each_stretch(Action action) const {
    if (layout.is_dense()) return action(offset, layout.extent());
    const int64_t block_bytes = layout.type.block_bytes;
    const int64_t blocks = layout.shape[0] / layout.type.block_size;
    const int64_t together = layout.strides[0] == block_bytes ? blocks : 1;
    for (int64_t row = 0; row < layout.rows(); ++row) {
      for (int64_t block = 0; block < blocks; block += together)
        action(offset + layout.row_offset(row) + block * layout.strides[0], together * block_bytes);
    }
  }

  bool operator==(const View&) const = default;
};

/// As ggml_permute: dimension i becomes dimension places[i]. Four zeros change nothing.
View permuted(const View& view, const Shape& places);

/// An input that is absent keeps its place.
using Inputs = std::vector<std::optional<View>>;

/// The attributes of most nodes, in the order that ggml's constructor takes them.
using Numbers = std::vector<double>;

template <typename... Number>
Numbers numbers(Number... values) {
  return {static_cast<double>(values)...};
}

/// One operation. Formulas, backends and planted faults each find it by its name.
struct Node {
  std::string_view op;
  Inputs inputs;
  View output;
  /// Numbers, or for the products, attention, ROPE and SOFT_MAX, the op's own parameters.
  std::any attributes{};
  /// What it writes, if that is not just its output: the parts of it, or inputs that it updates.
  std::vector<View> parts{};

  template <typename Attributes>
  const Attributes& as() const {
    return std::any_cast<const Attributes&>(attributes);
  }
  float number(size_t index) const { return static_cast<float>(as<Numbers>().at(index)); }
  int64_t integer(size_t index) const { return static_cast<int64_t>(as<Numbers>().at(index)); }
  bool in_place() const { return !inputs.empty() && inputs[0] == output; }
  bool reads(size_t storage) const;
  /// Nothing for a RESHAPE, which only names memory anew.
  std::vector<View> written() const;
};

/// What a case computes, and in which memory.
struct Graph {
  std::vector<Storage> storages;
  /// What a sample fills, in the order that plugins and dumps use.
  Inputs inputs;
  /// Each comes after those that it reads.
  std::vector<Node> nodes;
  /// What is judged. A storage that holds neither inputs nor outputs is an intermediate.
  std::vector<View> outputs;
  /// Whether the nodes run in just this order, and read each output as the backend left it.
  bool as_written = false;
  /// Whether the backend's own allocator lays it out, so that storages may share memory.
  bool reuses_memory = false;
  /// A graph with as many storages, which runs first in the same memory; mostly null.
  std::shared_ptr<const Graph> earlier{};

  /// Adds a dense storage, and returns the view of all of it.
  View add_storage(std::string name, const Type& type, const Shape& shape);
  /// The same, but the view is only a corner of it, which has the shape `corner`.
  View add_corner(std::string name, const Type& type, const Shape& shape, const Shape& corner);
  /// The same, with dimension i in memory being dimension order[i] of the view. In memory the view
  /// is a corner of `whole`.
  View add_permuted(std::string name, const Type& type, const Shape& whole, const Shape& corner,
                    const Shape& order);
  /// Adds a dense storage as the next input. Throws std::invalid_argument for an impossible shape.
  View add_input(const std::string& name, const Type& type, const Shape& shape);
  /// The same, but the input is only a corner of it.
  View add_input(const std::string& name, const Type& type, const Shape& shape,
                 const Shape& corner);
  /// Returns the node's output.
  View add_node(Node node);
  /// Adds a node whose output is a new storage, of its first input's type and shape.
  View add_step(std::string name, std::string_view op, const Inputs& operands,
                Numbers numbers = {});
  /// Adds a node that gives a dense tensor another shape.
  View add_reshape(const View& dense, const Shape& shape);
  /// Makes this the graph of one node over all its inputs.
  void set_single_node(std::string_view op, const View& output, std::any attributes = {});
  /// The same, with a new storage as the output.
  void set_single_node(std::string_view op, const Type& type, const Shape& shape,
                       std::any attributes = {});

  bool holds_input(size_t storage) const;
  bool holds_output(size_t storage) const;
  /// Whether a node that writes it reads a storage which is neither an input nor an output.
  bool reads_intermediate(size_t storage) const;
  /// These storages, and those that the nodes compute from them.
  std::vector<size_t> following_from(std::vector<size_t> sources) const;
  /// Whether it is an input that only products read, each taking all of it as its weights.
  bool holds_whole_weights(size_t storage) const;
  int64_t bytes() const;
  /// Outputs are judged as one list of values, each innermost dimension first.
  int64_t output_elements() const;
};

/// A graph's tensors at their addresses, on the host or on a device.
struct Operands {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<std::byte*> storages{};

  const Tensor& output() const { return outputs.front(); }
  /// With no address for an absent one.
  Tensor tensor(const std::optional<View>& view) const;
};

/// `addresses` has one entry for each storage.
Operands bind_operands(const Graph& graph, std::vector<std::byte*> addresses);

}  // namespace test_ops
