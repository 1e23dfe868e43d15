#pragma once

#include "ops/graph/graph.hpp"

namespace test_ops {

/// A graph's storages on the host, without guard bands. They start as zeros.
class HostStorages {
 public:
  explicit HostStorages(const Graph& graph) {
    std::vector<std::byte*> addresses;
    for (const Storage& storage : graph.storages)
      addresses.push_back(memory_.emplace_back(storage.layout.extent()).data());
    operands = bind_operands(graph, addresses);
  }
  HostStorages(const HostStorages&) = delete;
  HostStorages& operator=(const HostStorages&) = delete;

  Operands operands;

 private:
  std::vector<std::vector<std::byte>> memory_;
};

}  // namespace test_ops
