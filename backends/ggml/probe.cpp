#include "backends/ggml/probe.hpp"

#include <algorithm>

#include "ops/product/mul_mat.hpp"

namespace test_ops::ggml {

bool sums_f16_products_in_f16(const Target& target) {
  // The second half of the terms vanishes in an f16 sum of the first, over any count of lanes.
  constexpr int64_t half = 256;
  constexpr float large = 128;
  std::vector<float> terms(2 * half, 0x1p-6F);
  std::fill_n(terms.begin(), half, large);

  const MulMat product{.type_a = type_named("f16"), .m = 1, .n = 1, .k = 2 * half};
  const Arena arena(product.graph(), {}, 1);
  std::vector<std::byte> image(arena.bytes());
  const Operands operands = arena.operands(image.data(), 0);
  const Codecs codecs;
  codecs.write_row(operands.inputs[MulMat::weights], 0, std::vector<float>(terms.size(), 1));
  codecs.write_row(operands.inputs[MulMat::activations], 0, terms);

  const auto prepared = prepare_graph(target, arena);
  if (target.set_threads != nullptr) prepared->use_threads(1);
  prepared->upload(image);
  prepared->run(1, 1);
  prepared->download(image);
  return load<float>(operands.output().data) == half * large;
}

}  // namespace test_ops::ggml
