// Between the statements of a script and nodes. The readers throw std::invalid_argument.
#pragma once

#include <functional>

#include "ops/composite/script.hpp"
#include "ops/graph/node.hpp"

namespace test_ops {

/// The names of some operators, as statements spell them.
std::vector<std::string> heads_with(const std::function<bool(const Operator&)>& is_wanted);
const Operator& operator_of(const std::string& head);

struct GivenAttributes {
  Settings settings;
  bool in_place;
};

GivenAttributes parameters_of(const Statement& statement, const Operator& op, const Types& types);
/// In the operator's order, with `no_operand` for one that is absent.
std::vector<std::string> operand_names(const Statement& statement, const Operator& op);

/// For each operand of a statement, its index among the operator's. A cache comes first.
std::vector<size_t> statement_order(const Operator& op);
/// Its operands have these names, in the operator's order; an absent one has `no_operand`.
Statement statement_of(const Node& node, std::string name, std::vector<std::string> operands);

}  // namespace test_ops
