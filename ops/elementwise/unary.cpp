#include "ops/elementwise/unary.hpp"

#include "ops/require.hpp"

namespace test_ops {

Unary::Unary(const Member& own)
    : member(&own), name(own.op.name), inplace(own.op.in_place == InPlace::by_default) {
  for (const Attribute& constant : own.op.attributes)
    constants.push_back(std::get<float>(constant.value));
}

Fields Unary::fields() {
  const bool peer_prints_v =
      member->op.operands[0].strides != Strides::dense && member->shape_key == "ne_a";
  Fields result = {{"type", &type, Shown::always},
                   {member->shape_key, ne, Shown::always},
                   row_layout_field(v, peer_prints_v ? Shown::in_peer_text : Shown::never)};
  for (size_t i = 0; i < constants.size(); ++i)
    result.push_back({member->op.attributes[i].name, &constants[i], member->constants_shown});
  result.push_back({"inplace", &inplace, member->in_place_shown});
  return result;
}

bool Unary::assign_alias(std::string_view key, std::string_view value) {
  if (key != "ne" && key != "ne_a") return false;
  Field{key, ne}.assign(value, {});
  return true;
}

Graph Unary::graph() const {
  require_positive(member->shape_key, ne);
  Graph result;
  result.inputs = {add_rows(result, "x", type, ne, v, {3, 2, 5, 4})};
  return single_node(member->op, std::move(result), *this);
}

void Unary::generate(const Sample& sample) const {
  draw_arguments(sample, 0, member->arguments, 8);
}

std::vector<Unary> Unary::suite(const SuiteRequest& request) const {
  std::vector<Unary> cases;
  for (const ElementwiseForm& form : elementwise_forms(request)) {
    if (form.type.name == "f16" && !member->takes_f16) continue;
    Unary op = *this;
    op.type = form.type;
    op.ne = form.shape;
    op.v = form.layout;
    op.inplace = inplace || form.in_place;
    // The constants take their other values together, in turn with the usual ones. A kernel that
    // works in place may be another, so it gets them all.
    const size_t sets = request.size == SuiteSize::classic ? 1 : member->other_constants.size() + 1;
    for (size_t left = form.in_place ? sets : 1; left > 0; --left) {
      const size_t turn = cases.size() % sets;
      op.constants = turn == 0 ? constants : member->other_constants[turn - 1];
      cases.push_back(op);
    }
  }
  return cases;
}

}  // namespace test_ops
