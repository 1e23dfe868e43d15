#pragma once

#include "ops/cases/case.hpp"

// Tolerance rules and known failures are written in the keys of cases, and apply to the nodes of a
// graph too. So a node can be named by a case. Nothing is computed from that.
namespace test_ops {

/// The case of the node's operator, with the keys of its types, sizes and attributes. It has none
/// of its strides, and need not be valid.
Case keys_of(const Node& node);

/// Whether a case computes just that node, but for the strides.
bool is_case_of(const Case& subject, const Node& node);

}  // namespace test_ops
