#pragma once

#include <memory>

#include "ops/graph/node.hpp"

namespace test_ops {

struct Staging;

/// One allocation.
struct Storage {
  std::string name;
  Layout layout;
  /// In a model it lies among the weights, which a backend may ask before it fuses.
  bool constant = false;
  /// On exact data each of its rows holds one value, and zeros.
  bool one_hot = false;
  /// An input that an allocator may not reuse.
  bool outlives_graph = false;
};

/// What a case computes, and in which memory.
struct Graph {
  std::vector<Storage> storages;
  /// What a sample fills, in the order that plugins use.
  Inputs inputs;
  /// Each comes after those that it reads.
  std::vector<Node> nodes;
  /// What is judged. A storage that holds neither inputs nor outputs is an intermediate.
  std::vector<View> outputs;
  /// Whether the nodes run in just this order, and read each output as the backend left it.
  bool as_written = false;
  /// Whether the backend's own allocator lays it out, so that storages may share memory.
  bool reuses_memory = false;
  /// Above 1, its output is the sum of this many nodes that equal the first.
  int64_t copies = 1;
  /// Whether a contract is that of its products, and the other nodes round no more than exp does.
  bool rounds_only_products = false;
  /// A graph with as many storages, which runs first in the same memory; mostly null.
  std::shared_ptr<const Graph> earlier{};
  /// The form in which a device runs it; mostly null, for this one.
  std::shared_ptr<const Staging> staging{};

  const Graph& on_device() const;
  /// Whether this storage of the device's form lies otherwise than here, or only there.
  bool is_staged(size_t storage) const;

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

  // These add a node, and return its output. They throw std::invalid_argument if it makes no sense.
  /// The result gets a storage of this name, unless an operand says where it goes.
  View apply(std::string name, Node node, bool in_place = false);
  View apply(std::string name, const Operator& op, Inputs operands, const Settings& settings = {});
  /// Gives a dense tensor another shape.
  View reshape(const View& dense, const Shape& shape);

  /// The node that its output is, or is a multiple of; null for a fusion and a written graph.
  const Node* sole_node() const {
    return !as_written && (nodes.size() == 1 || copies > 1) ? nodes.data() : nullptr;
  }
  /// The first that a node has; empty if there is none.
  std::string missing_variant() const;
  std::string uncommon_type() const;
  bool holds_input(size_t storage) const;
  bool holds_output(size_t storage) const;
  /// Whether a node that writes it reads a storage which is neither an input nor an output.
  bool reads_intermediate(size_t storage) const;
  /// These storages, and those that the nodes compute from them.
  std::vector<size_t> following_from(std::vector<size_t> sources) const;
  /// Whether it is an input that only products read, each taking all of it as its weights.
  bool holds_whole_weights(size_t storage) const;
  bool has_whole_weights() const;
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
