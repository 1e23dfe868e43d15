#pragma once

#include <memory>

#include "backends/ggml/peer/listing.hpp"
#include "ops/cases/case.hpp"

namespace test_ops::ggml::peer {

/// A case of the peer that none of our formulas may stand for. Its graph is copied as it is, and
/// its data and its right answer come from the program.
struct OpaqueCase {
  static constexpr std::string_view name = "OPAQUE";
  static constexpr Axes axes = row_axes;

  std::shared_ptr<const Test> test;

  static Fields fields() { return {}; }
  /// Its storages are the tensors that have memory of their own, in their order.
  Graph graph() const;
  /// Copies the inputs of the compared run.
  static void generate(const Sample& sample);
  static std::vector<OpaqueCase> suite(const SuiteRequest& /*request*/) { return {}; }
};

/// It has no name yet.
Case opaque_case(std::shared_ptr<const Test> test);

inline bool is_opaque(const Case& subject) {
  return subject.get<OpaqueCase>() != nullptr;
}

}  // namespace test_ops::ggml::peer
