#include "ops/elementwise/binary.hpp"

#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/require.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

constexpr int64_t longest_chain = 16;

void check_binary_parameters(const Binary& op) {
  require_positive("ne", op.ne);
  require_positive("nr", op.nr);
  require(op.nf >= 1 && op.nf <= longest_chain, "nf must be from 1 to {}", longest_chain);
  require(!op.inplace || op.nf == 1, "inplace=1 needs nf=1");
  require(
      !op.src_overlap || (op.ne[3] >= 3 && op.nf == 1 && !op.perm1 && !op.inplace && !op.wide),
      "src_overlap=1 needs a last dimension of 3 or more, and none of nf, perm1, inplace and wide");
}

/// Operands that no chain and no quotient carries out of f16's range.
void draw_moderate_operand(const Binary& op, const Sample& sample, uint16_t input) {
  Stream stream = sample.stream(input);
  const bool factor = op.name == ops::mul.name || op.name == ops::div.name;
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
    for (float& value : values) {
      if (factor) value = std::copysign(0.75F, value) + value / 2;
      if (sample.draw.profile == Profile::exact) value = nearest_integer(8 * value) / 8;
    }
  });
}

}  // namespace

Fields Binary::fields() {
  return {{"type", &type, Shown::always},
          {"ne", ne, Shown::always},
          {"nr", nr},
          {"nf", &nf},
          {"perm1", &perm1},
          {"src_overlap", &src_overlap},
          row_layout_field(v, Shown::never),
          {"inplace", &inplace, Shown::never},
          later_key("wide", &wide),
          later_key("weights", &weights)};
}

bool Binary::assign_alias(std::string_view key, std::string_view value) {
  if (key != "type_b") return false;
  wide = value != type.name;
  require(!wide || value == "f32", "type_b must be f32, or the same as type");
  return true;
}

Graph Binary::graph() const {
  check_binary_parameters(*this);
  Graph result;
  View value = add_rows(result, "a", type, scaled_shape(ne, nr), v, {3, 2, 2, 1});
  if (src_overlap) value.layout.shape = {ne[0], ne[1], ne[2], ne[3] / 3 * 2};
  result.inputs = {value};
  for (int64_t i = 0; i < nf; ++i) {
    result.inputs.emplace_back(
        src_overlap ? View{value.storage, value.layout, ne[3] / 3 * value.layout.strides[3]}
                    : result.add_permuted(fmt::format("b{}", i), wide ? Type{} : type, ne, ne,
                                          perm1 ? Shape{1, 2, 0, 3} : Shape{0, 1, 2, 3}));
    result.storages.back().constant = weights;
  }
  for (int64_t i = 1; i <= nf; ++i) {
    value = result.apply(i == nf ? "out" : "partial result",
                         {operator_named(name), {value, result.inputs[i]}}, inplace);
  }
  result.outputs = {value};
  return result;
}

// Stored seeds depend on every draw here, and on their order.
void Binary::generate(const Sample& sample) const {
  // Halves of a unit in the last place make ties beside 1, and a mask adds minus infinity.
  Arguments arguments = {{0x1p-24F, 0x1p-11F, 3, 65504, -65504}};
  const bool moderate = nf > 1 || sample.draw.profile == Profile::uniform;
  for (uint16_t input = 0; input <= nf; ++input) {
    if (moderate) {
      draw_moderate_operand(*this, sample, input);
      continue;
    }
    if (input == 1 && name == ops::add.name) arguments.edges.push_back(masked);
    draw_arguments(sample, input, arguments, 1);
  }
}

std::vector<Binary> Binary::suite(const SuiteRequest& request) const {
  std::vector<Binary> cases;
  if (request.size == SuiteSize::timing) return cases;
  for (const ElementwiseForm& form : elementwise_forms(request))
    cases.push_back({.name = name,
                     .type = form.type,
                     .ne = form.shape,
                     .v = form.layout,
                     .inplace = form.in_place});
  const auto add = [&](const Shape& b, const Shape& repeats) -> Binary& {
    return cases.emplace_back(Binary{.name = name, .ne = b, .nr = repeats});
  };
  add({37, 1, 1, 1}, {1, 5, 3, 2});
  add({10, 5, 4, 3}, {2, 2, 2, 2}).nf = 3;
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;

  // Along each dimension b is whole, has one element, or repeats. Kernels join neighbours that
  // agree.
  RoundRobin<Type> types({Type{}, Type{}, type_named("f16"), Type{}});
  RoundRobin<bool> permuted({false, false, false, false, true});
  for (int64_t pattern = 1; pattern < 81; ++pattern) {
    const Shape ways = coordinates({3, 3, 3, 3}, pattern);
    Binary& op = add({19, 5, 3, 2}, {1, 1, 1, 1});
    for (size_t axis = 0; axis < ways.size(); ++axis) {
      if (ways[axis] == 1) std::swap(op.ne[axis], op.nr[axis]);
      if (ways[axis] == 2) op.nr[axis] = 2 + static_cast<int64_t>(axis) % 2;
    }
    op.type = types.next();
    op.perm1 = permuted.next();
  }
  // Fused chains, whose kernels take a fixed number of operands, at the tails of their loops.
  for (const int64_t length : {2, 3, 4, 5, 7, 8, 9, 16}) {
    add({33, 5, 3, 2}, {1, 1, 1, 1}).nf = length;
    add({length + 61, 1, 3, 1}, {1, 4, 1, 2}).nf = length;
  }
  for (const Type& stored : {Type{}, type_named("f16")}) {
    cases.push_back({.name = name, .type = stored, .ne = {19, 5, 4, 7}, .src_overlap = true});
    cases.push_back({.name = name, .type = stored, .ne = {19, 5, 4, 3}, .perm1 = true});
    cases.push_back(
        {.name = name, .type = stored, .ne = {19, 5, 1, 1}, .nr = {1, 1, 3, 2}, .nf = 3});
    cases.push_back({.name = name,
                     .type = stored,
                     .ne = {19, 1, 3, 1},
                     .nr = {1, 5, 1, 2},
                     .v = odd_rows,
                     .inplace = true});
  }
  // One row serves more rows than a grid holds.
  add({2, 1, 1, 1}, {1, 65537, 1, 1});
  add({1, 1, 257, 1}, {1, 1, 1, 257});
  return cases;
}

}  // namespace test_ops
