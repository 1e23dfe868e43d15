#include "backends/ggml/files/graph_file.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <sstream>

#include "backends/ggml/library/library.hpp"
#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/require.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"
#include "ops/selection/count_equal.hpp"

namespace test_ops::ggml {
namespace {

struct ExportedNode {
  int64_t op = 0;
  std::array<int32_t, 16> parameters{};
  std::vector<Layout> sources;

  float real(size_t index) const { return std::bit_cast<float>(parameters[index]); }
};

ExportedNode parse_node(const Library& library, const std::string& line) {
  std::istringstream words(line);
  const auto next = [&](int64_t min, int64_t max) {
    std::string word;
    require(static_cast<bool>(words >> word), "the line is cut off");
    const int64_t value = parse_integer(word);
    require(value >= min && value <= max, "{} is out of range", value);
    return value;
  };
  const auto next_shape = [&] {
    return Shape{next(0, INT64_MAX), next(0, INT64_MAX), next(0, INT64_MAX), next(0, INT64_MAX)};
  };
  const auto next_type = [&] { return library.type_with_id(static_cast<int>(next(0, INT32_MAX))); };
  ExportedNode node;
  node.op = next(0, INT32_MAX);
  next_type();
  next_shape();
  const int64_t parameters = next(0, std::ssize(node.parameters));
  for (int64_t i = 0; i < parameters; ++i)
    node.parameters[i] = static_cast<int32_t>(next(INT32_MIN, INT32_MAX));
  for (int64_t left = next(0, 10); left > 0; --left)
    node.sources.push_back({next_type(), next_shape(), next_shape()});
  return node;
}

/// The names of the ops, as far as the optimizer's steps, which come after all of ours.
std::vector<std::string> exported_op_names(const Library& library) {
  std::vector<std::string> names;
  while (names.empty() || !names.back().starts_with("OPT_STEP"))
    names.emplace_back(library.op_name(static_cast<int>(names.size())));
  return names;
}

/// The rows from one batch to the next, if they are more than the tensor has; otherwise 0.
int64_t stored_rows(const Layout& layout, size_t batch_axis) {
  const bool outer = layout.shape[batch_axis] == 1 && batch_axis == 2;
  const size_t axis = outer ? 3 : batch_axis;
  if (layout.shape[axis] == 1 || layout.strides[1] == 0) return 0;
  const int64_t rows = layout.strides[axis] / layout.strides[1];
  return rows > layout.shape[1] ? rows : 0;
}

/// A case has one permutation and one row stride for both operands, so it takes the weights'.
MulMat exported_product(const Layout& a, const Layout& b, bool f32) {
  MulMat op{.type_a = a.type,
            .type_b = b.type,
            .m = a.shape[1],
            .n = b.shape[1],
            .k = a.shape[0],
            .bs = {a.shape[2], a.shape[3]},
            .nr = {b.shape[2] / a.shape[2], b.shape[3] / a.shape[3]},
            .prec = f32 ? Precision::f32 : Precision::usual};
  if (a.shape[2] > 1 && a.strides[2] < a.strides[1]) op.per = {0, 2, 1, 3};
  const int64_t stored = a.strides[op.per[1]] / a.type.block_bytes * a.type.block_size;
  if (stored > op.k) op.k_v = stored;
  op.m_v = stored_rows(a, op.per[1] == 2 ? 3 : 2);
  return op;
}

SoftMax exported_soft_max(const ExportedNode& node) {
  const Shape& shape = node.sources[0].shape;
  SoftMax op{.type = node.sources[0].type,
             .ne = shape,
             .mask = node.sources.size() > 1,
             .sinks = node.sources.size() > 2,
             .scale = node.real(0),
             .max_bias = node.real(1)};
  if (op.mask) {
    const Layout& mask = node.sources[1];
    op.m_prec = mask.type;
    op.ne = {shape[0], shape[1], mask.shape[2], mask.shape[3]};
    op.nr23 = {shape[2] / mask.shape[2], shape[3] / mask.shape[3]};
  }
  return op;
}

MulMatId exported_experts(const Layout& a, const Layout& b, const Layout& ids) {
  return {.type_a = a.type,
          .type_b = b.type,
          .n_mats = a.shape[2],
          .n_used = ids.shape[0],
          .b = b.shape[1] < ids.shape[0],
          .m = a.shape[1],
          .n = ids.shape[1],
          .k = a.shape[0],
          .m_v = stored_rows(a, 2)};
}

Rope exported_rope(const ExportedNode& node) {
  const Layout& x = node.sources[0];
  return {.type = x.type,
          .ne_a = x.shape,
          .n_dims = node.parameters[1],
          .mode = node.parameters[2],
          .n_ctx = std::max<int64_t>(node.parameters[4], Rope{}.n_ctx),
          .fs = node.real(6),
          .ef = node.real(7),
          .af = node.real(8),
          .ff = node.sources.size() > 2,
          .v = x.strides[2] > x.type.bytes(x.shape[0]) * x.shape[1] ? 1 : 0,
          .n_offs = node.parameters[15],
          .freq_base = node.real(5),
          .n_ctx_orig = node.parameters[4],
          .beta_fast = node.real(9),
          .beta_slow = node.real(10)};
}

FlashAttnExt exported_attention(const ExportedNode& node) {
  const Layout& q = node.sources[0];
  const Layout& k = node.sources[1];
  const Layout& v = node.sources[2];
  // The file leaves out the sources that are absent, so the last two are told apart by type.
  const bool mask = node.sources.size() > 3 && node.sources[3].type.name == "f16";
  return {.hsk = k.shape[0],
          .hsv = v.shape[0],
          .nh = k.shape[2],
          .nr23 = {q.shape[2] / k.shape[2], q.shape[3]},
          .kv = k.shape[1],
          .nb = q.shape[1],
          .mask = mask,
          .sinks = node.sources.size() > (mask ? 4U : 3U),
          .max_bias = node.real(1),
          .logit_softcap = node.real(2),
          .prec = node.parameters[3] == precision_f32 ? Precision::f32 : Precision::usual,
          .type_k = k.type,
          .type_v = v.type,
          .permute = k.strides[2] < k.strides[1] ? Shape{0, 2, 1, 3} : Shape{0, 1, 2, 3},
          .kv_view = false,
          .v_is_view_of_k = v.shape[0] < k.shape[0] && v.strides == k.strides,
          .own_scale = node.real(0)};
}

std::optional<Case> exported_case(std::string_view op, const ExportedNode& node) {
  const std::vector<Layout>& sources = node.sources;
  const auto is_empty = [](const Layout& layout) {
    return std::ranges::count(layout.shape, 0) > 0;
  };
  if (sources.empty() || std::ranges::any_of(sources, is_empty)) return std::nullopt;
  if (op == MulMat::name && sources.size() == 2)
    return exported_product(sources[0], sources[1], node.parameters[0] == precision_f32);
  if (op == SoftMax::name) return exported_soft_max(node);
  if (op == CountEqual::name) return CountEqual{sources[0].type, sources[0].shape};
  if (op == RmsNorm::name)
    return RmsNorm{.type = sources[0].type, .ne = sources[0].shape, .eps = node.real(0)};
  if (op == Argmax::name) return Argmax{sources[0].type, sources[0].shape};
  if (op == MulMatId::name && sources.size() == 3)
    return exported_experts(sources[0], sources[1], sources[2]);
  if (op == Rope::name) return exported_rope(node);
  if (op == FlashAttnExt::name && sources.size() >= 3) return exported_attention(node);
  return std::nullopt;
}

/// The stride of a dimension of 1 is never used.
bool lies_alike(const Layout& ours, const Layout& theirs) {
  for (size_t axis = 0; axis < ours.shape.size(); ++axis) {
    if (ours.shape[axis] != theirs.shape[axis]) return false;
    if (ours.shape[axis] > 1 && ours.strides[axis] != theirs.strides[axis]) return false;
  }
  return ours.type == theirs.type;
}

/// The positions of the parameters that a case takes from a node, or that change nothing.
std::vector<size_t> kept_parameters(std::string_view op) {
  if (op == MulMat::name || op == RmsNorm::name) return {0};
  if (op == SoftMax::name) return {0, 1};
  if (op == FlashAttnExt::name) return {0, 1, 2, 3};
  if (op == Rope::name) return {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15};
  return {};
}

/// What the node has and its case cannot hold.
std::vector<std::string> lost_details(const ExportedNode& node, const Case& subject) {
  std::vector<Layout> layouts;
  for (const auto& input : graph_of(subject).inputs) {
    if (input) layouts.push_back(input->layout);
  }
  std::vector<std::string> lost;
  if (!std::ranges::equal(layouts, node.sources, lies_alike)) lost.emplace_back("strides");
  auto rest = node.parameters;
  for (const size_t index : kept_parameters(op_name(subject))) rest[index] = 0;
  const bool other_precision = subject.get<MulMat>() != nullptr && node.parameters[0] != 0 &&
                               node.parameters[0] != precision_f32;
  if (other_precision || rest != decltype(rest){}) lost.emplace_back("hints");
  return lost;
}

}  // namespace

FoundCases read_graph_file(const std::string& ggml_dir, const std::string& path) {
  std::ifstream file(path);
  require(file.is_open(), "cannot read '{}': {}", path, std::strerror(errno));
  const Library library(ggml_dir);
  const std::vector<std::string> names = exported_op_names(library);
  FoundCases found;
  std::map<std::string, int> left_out;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (trimmed(line).empty()) continue;
    const ExportedNode node =
        at_place(fmt::format("{}:{}", path, number), [&] { return parse_node(library, line); });
    const std::string op =
        node.op < std::ssize(names) ? names[node.op] : fmt::format("op {}", node.op);
    if (const auto subject = exported_case(op, node); subject && is_valid(*subject)) {
      found.cases.push_back(*subject);
      for (const std::string& detail : lost_details(node, *subject))
        found.left_out.push_back(fmt::format("the {} of line {} ({})", detail, number, op));
    } else {
      ++left_out[op];
    }
  }
  for (const auto& [op, count] : left_out)
    found.left_out.push_back(fmt::format("{} x {}", count, op));
  return found;
}

}  // namespace test_ops::ggml
