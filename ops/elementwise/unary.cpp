#include "ops/elementwise/unary.hpp"

#include "ops/require.hpp"

namespace test_ops {

Unary::Unary(const Member& own) : member(&own), name(own.name), inplace(own.in_place) {
  for (const Constant& constant : own.constants) constants.push_back(constant.value);
}

Fields Unary::fields() {
  const bool peer_prints_v = member->takes_views && member->shape_key == "ne_a";
  Fields result = {{"type", &type, Shown::always},
                   {member->shape_key, ne, Shown::always},
                   row_layout_field(v, peer_prints_v ? Shown::in_peer_text : Shown::never)};
  for (size_t i = 0; i < constants.size(); ++i)
    result.push_back({member->constants[i].name, &constants[i], member->constants[i].shown});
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
  require_floats(name, type);
  require(name != "CLAMP" || constants[0] <= constants[1], "min must not be above max");
  Graph result;
  const View x = add_rows(result, "x", type, ne, v, {3, 2, 5, 4});
  result.inputs = {x};
  result.set_single_node(name, inplace ? x : result.add_storage("out", type, ne),
                         Numbers(constants.begin(), constants.end()));
  return result;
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
    const size_t sets = constants.empty() || request.size == SuiteSize::classic
                            ? 1
                            : member->constants[0].others.size() + 1;
    for (size_t left = form.in_place ? sets : 1; left > 0; --left) {
      const size_t turn = cases.size() % sets;
      for (size_t i = 0; i < constants.size(); ++i)
        op.constants[i] = turn == 0 ? constants[i] : member->constants[i].others.at(turn - 1);
      cases.push_back(op);
    }
  }
  return cases;
}

}  // namespace test_ops
