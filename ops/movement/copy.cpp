#include "ops/movement/copy.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr Shape unused{};
constexpr Shape transposition{1, 0, 2, 3};

View whole_tensor(Graph& graph, const char* label, const Type& type, const Shape& shape) {
  require_positive(label, shape);
  require_whole_blocks(type, shape[0]);
  return graph.add_storage(label, type, shape);
}

}  // namespace

Fields Cpy::fields() {
  return {{"type_src", &type_src, Shown::always}, {"type_dst", &type_dst, Shown::always},
          {"ne_src", ne_src, Shown::always},      {"ne_dst", ne_dst, Shown::never},
          {"permute_src", permute_src},           {"permute_dst", permute_dst},
          {"_src_transpose", &src_transpose},     {"dst_alloc", dst_alloc, Shown::never}};
}

bool Cpy::assign_alias(std::string_view key, std::string_view value) {
  if (key != "ne") return false;
  Field{key, ne_src}.assign(value, {});
  return true;
}

Graph Cpy::graph() const {
  Graph result;
  View source = permuted(whole_tensor(result, "source", type_src, ne_src), permute_src);
  if (src_transpose) source = permuted(source, transposition);
  // test-backend-ops prints -1 for sizes that it was not given.
  const Shape shape =
      ne_dst == unused || ne_dst == Shape{-1, -1, -1, -1} ? source.layout.shape : ne_dst;
  View out = whole_tensor(result, "out", type_dst, dst_alloc == unused ? shape : dst_alloc);
  if (dst_alloc != unused) {
    require_positive("ne_dst", shape);
    require_whole_blocks(type_dst, shape[0]);
    require(std::ranges::equal(shape, dst_alloc, std::less_equal()),
            "dst_alloc must be at least as large as the copy");
    out.layout.shape = shape;
  }
  result.inputs = {source};
  result.outputs = {result.apply("out", ops::cpy, {source, permuted(out, permute_dst)})};
  return result;
}

Fields DenseCopy::fields() {
  Fields result = {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
  if (is_cont()) result.push_back({"use_view_slice", &use_view_slice});
  result.push_back({"permute", permute, is_cont() ? Shown::in_peer_text : Shown::never});
  return result;
}

Graph DenseCopy::graph() const {
  Graph result;
  View source = permuted(whole_tensor(result, "source", type, ne), permute);
  if (permute == unused && use_view_slice) {
    // As in test-backend-ops, the slice starts within the first row.
    source.layout.shape[1] = 1;
    source.offset = (ne[1] - 1) * type.block_bytes;
  } else if (permute == unused && is_cont()) {
    source = permuted(source, transposition);
  }
  result.inputs = {source};
  return single_node(operator_named(name), std::move(result), *this);
}

}  // namespace test_ops
