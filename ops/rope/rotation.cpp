#include "ops/rope/rotation.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace test_ops {

Rotation::Rotation(const Node& node)
    : n_dims(node.integer("n_dims")),
      n_offs(node.integer("n_offs")),
      mode(node.integer("mode")),
      sections(node.get<Shape>("sections")) {
  const auto pair_that_turns = [&](double turns) {
    return static_cast<double>(period()) / 2 *
           std::log(static_cast<double>(node.integer("n_ctx_orig")) /
                    (2 * std::numbers::pi * turns)) /
           std::log(double{node.real("freq_base")});
  };
  // Without YaRN, callers may leave both at 0.
  if (node.real("beta_fast") <= 0 || node.real("beta_slow") <= 0) return;
  ramp = {pair_that_turns(node.real("beta_fast")), pair_that_turns(node.real("beta_slow"))};
}

std::array<int64_t, 2> Rotation::section_of(int64_t pair) const {
  if (!has_sections(mode)) return {0, pair};
  int64_t index = pair % std::reduce(sections.begin(), sections.end());
  // The first three positions take turns, each until its section is used up.
  if (mode == interleaved_multi) return {index / 3 < sections[index % 3] ? index % 3 : 3, pair};
  int64_t section = 0;
  while (index >= sections[section]) index -= sections[section++];
  return {section, mode == vision ? index : pair};
}

double Rotation::ramp_error(double end) const {
  return 1e-6 * (static_cast<double>(n_dims) + std::abs(end));
}

}  // namespace test_ops
