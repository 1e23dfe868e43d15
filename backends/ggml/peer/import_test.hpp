#pragma once

#include "backends/ggml/peer/listing.hpp"

namespace test_ops::ggml::peer {

/// What test-ops can do on the build under test.
struct Abilities {
  /// Those that have a codec.
  Types types;
  /// Those whose nodes we cannot build.
  std::vector<std::string> changed_ops;
};

/// Our own case of that name, if it has the same graph. Otherwise the graph as a GRAPH, and failing
/// that as an opaque case. Each keeps the peer's name.
Case import_test(const std::shared_ptr<const Test>& test, const Abilities& abilities);

}  // namespace test_ops::ggml::peer
