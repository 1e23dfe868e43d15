#include "ops/composite/views.hpp"

#include <algorithm>

#include "ops/graph/checks.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

void allow_parameters(const Statement& statement, const std::vector<std::string>& keys) {
  for (const auto& [key, value] : statement.parameters) index_of_name("key", key, keys);
}

Shape list_parameter(const Statement& statement, const std::string& key, int64_t missing) {
  const auto found = statement.parameters.find(key);
  require(found != statement.parameters.end(), "{} needs {}=[...]", statement.head, key);
  return with_context(key, [&] { return parse_shape(bracketed_items(found->second), missing); });
}

View box_in(const Statement& statement, const View& source) {
  allow_parameters(statement, {"ne", "at"});
  const Shape start =
      statement.parameters.contains("at") ? list_parameter(statement, "at", 0) : Shape{};
  View box = source;
  box.layout.shape = list_parameter(statement, "ne", 1);
  require_positive("ne", box.layout.shape);
  const Type& type = source.layout.type;
  for (const int64_t lanes : {start[0], box.layout.shape[0]}) require_whole_blocks(type, lanes);
  for (size_t i = 0; i < start.size(); ++i) {
    require(start[i] >= 0 && start[i] <= source.layout.shape[i] - box.layout.shape[i],
            "the view must lie within its operand, which is {}", shape_list(source.layout.shape));
    box.offset += start[i] / (i == 0 ? type.block_size : 1) * source.layout.strides[i];
  }
  return box;
}

/// Strides and the offset are in bytes, as in ggml.
View strided_in(const Statement& statement, const View& source, const Graph& graph) {
  allow_parameters(statement, {"ne", "nb", "offset"});
  const Type& type = source.layout.type;
  View view{source.storage,
            {type, list_parameter(statement, "ne", 1), list_parameter(statement, "nb", 0)}};
  if (statement.parameters.contains("offset"))
    Field{"offset", &view.offset}.assign(statement.parameters.at("offset"), {});
  const auto& [ne, nb] = std::tie(view.layout.shape, view.layout.strides);
  require_positive("ne", ne);
  require_whole_blocks(type, ne[0]);
  Layout::dense(type, ne);
  for (const int64_t bytes : {view.offset, nb[0], nb[1], nb[2], nb[3]}) {
    require(bytes >= 0 && bytes <= max_case_bytes && bytes % type.block_bytes == 0,
            "nb and offset must be whole blocks of {} bytes", type.block_bytes);
  }
  require(!type.quantized() || nb[0] == type.block_bytes, "the blocks of a row must be contiguous");
  view.offset += source.offset;
  int64_t room = graph.storages[source.storage].layout.extent() - view.offset - type.block_bytes;
  for (size_t i = 0; i < ne.size() && room >= 0; ++i)
    room -= checked_product({ne[i] / (i == 0 ? type.block_size : 1) - 1, nb[i]});
  require(room >= 0, "the view must lie within its operand's memory");
  return view;
}

View reshaped(const Statement& statement, const View& source, Graph& graph) {
  allow_parameters(statement, {"ne", "view"});
  const Shape ne = list_parameter(statement, "ne", 1);
  require_positive("ne", ne);
  require_whole_blocks(source.layout.type, ne[0]);
  require_strides(source.layout, Strides::dense);
  require(checked_product({ne[0], ne[1], ne[2], ne[3]}) == source.layout.elements(),
          "ne must hold as many elements as the operand, which is {}",
          shape_list(source.layout.shape));
  bool as_view = false;
  if (statement.parameters.contains("view"))
    Field{"view", &as_view}.assign(statement.parameters.at("view"), {});
  return as_view ? View{source.storage, Layout::dense(source.layout.type, ne), source.offset}
                 : graph.reshape(source, ne);
}

}  // namespace

View apply_view(const Statement& statement, const View& source, Graph& graph) {
  const std::string head = lowercase(statement.head);
  if (head == "view" && statement.parameters.contains("nb"))
    return strided_in(statement, source, graph);
  if (head == "view") return box_in(statement, source);
  if (head == "reshape") return reshaped(statement, source, graph);
  if (head == "transpose") {
    require(statement.parameters.empty(), "transpose has no parameters");
    return permuted(source, {1, 0, 2, 3});
  }
  allow_parameters(statement, {"axes"});
  return permuted(source, list_parameter(statement, "axes", -1));
}

void require_strides(const Layout& layout, Strides strides) {
  const auto& [type, shape, steps] = layout;
  const bool whole_rows = steps[0] == type.block_bytes;
  const bool even_rows = (shape[2] == 1 || steps[2] == steps[1] * shape[1]) &&
                         (shape[3] == 1 || steps[3] == steps[1] * shape[1] * shape[2]);
  require(strides == Strides::any || whole_rows, "its rows must be contiguous; copy it with cont");
  require(strides != Strides::even_rows || even_rows,
          "its rows must be evenly spaced; copy it with cont");
  require(strides != Strides::dense || layout.is_dense(), "it must be dense; copy it with cont");
}

}  // namespace test_ops
