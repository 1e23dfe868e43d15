#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/ggml/import/seen_tensor.hpp"
#include "ops/cases/case.hpp"

namespace test_ops::ggml::peer {

/// A case as a test-backend-ops program builds it.
struct Test {
  PeerName name;
  /// From 0, in the program's order.
  int64_t number = 0;
  /// Its whole graph. The visible tensors are the ones that the program compares.
  std::vector<SeenTensor> tensors;
  /// The flags in its name that choose the data of one of our ops.
  std::vector<std::string> data_flags{};
  /// Whether an earlier case has the same graph and flags, and so only other data.
  bool repeats_a_graph = false;
  /// Whether it repeats the case before it, whose fusion our reference would prevent.
  bool is_for_fusion = false;
};

struct Listing {
  /// Each name comes once, so one that the program gives to several graphs has variants.
  std::vector<std::shared_ptr<const Test>> tests;
  /// The functions of ggml that the program calls.
  std::vector<std::string> functions;
};

/// From 2.
PeerName variant_of(PeerName name, size_t number);

/// Throws std::invalid_argument unless the program lists its cases, with the ggml in this folder.
Listing list_tests(const std::string& program, const std::string& ggml_dir, double most_seconds);

/// The test-backend-ops of that build; empty if there is none.
std::string program_beside(const std::string& ggml_dir);

}  // namespace test_ops::ggml::peer
