#include "ops/cases/case.hpp"

#include <algorithm>

#include "ops/cases/sharp_data.hpp"
#include "ops/graph/gradient.hpp"
#include "ops/memory/restriding.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

void apply_further_settings(const Case& subject, Graph& graph) {
  const Settings settings = subject.further_settings();
  for (Node& node : graph.nodes) {
    if (settings.empty() || node.op != subject.op().own_operator) continue;
    for (const Setting& setting : settings) node.set(setting.name, setting.value);
    const Layout result = node.infer_result();
    if (result.shape == node.output.layout.shape) continue;
    require(graph.nodes.size() == 1 && !graph.holds_input(node.output.storage),
            "{} changes the shape of the result, which this case has fixed", settings[0].name);
    graph.storages[node.output.storage].layout = node.output.layout = result;
    if (node.op->parts != nullptr) node.parts = node.op->parts(node);
    graph.outputs = node.written();
  }
}

Graph forward_graph(const Case& subject) {
  Graph graph = subject.op().graph(subject.parameters());
  apply_further_settings(subject, graph);
  return graph;
}

}  // namespace

Case::Case(const Recipe& op, std::any parameters) : op_(&op), parameters_(std::move(parameters)) {
  for (const Attribute& attribute : op.further_attributes) further_.push_back(attribute.value);
}

Fields Case::fields() {
  Fields all = op_->fields(parameters_);
  for (size_t i = 0; i < further_.size(); ++i) {
    all.push_back(field_of(op_->further_attributes[i], further_[i]));
    all.back().on_request = true;
  }
  if (op_->family != Family::graph)
    std::ranges::copy(arrangement.fields(), std::back_inserter(all));
  return all;
}

Settings Case::further_settings() const {
  Settings settings;
  for (size_t i = 0; i < further_.size(); ++i) {
    const Attribute& attribute = op_->further_attributes[i];
    if (further_[i] != attribute.value) settings.push_back({attribute.name, further_[i]});
  }
  return settings;
}

const std::vector<Case>& default_cases() {
  static const auto cases = [] {
    std::vector<Case> result;
    for (const auto& op : all_recipes()) result.emplace_back(*op);
    return result;
  }();
  return cases;
}

Case default_case(std::string_view op) {
  return Case(recipe_named(op));
}

std::string_view op_name(const Case& subject) {
  return subject.op().name;
}

double work_of(const Case& subject) {
  return subject.op().work(subject.parameters());
}

double flops_of(const Case& subject) {
  return subject.op().flops(subject.parameters());
}

int64_t bytes_moved(const Case& subject) {
  const Graph graph = graph_of(subject);
  const auto size = [](const View& view) { return view.layout.type.bytes(view.layout.elements()); };
  int64_t bytes = -subject.op().unread_bytes(subject.parameters());
  for (const auto& view : graph.inputs) bytes += view ? size(*view) : 0;
  for (const View& view : graph.outputs) bytes += size(view);
  return bytes;
}

int64_t scratch_bytes(const Case& subject) {
  if (const auto own = subject.op().scratch_bytes(subject.parameters())) return *own;
  // Most hold a tile of an input a few times over. A formula holds the bounds of a row of each
  // operand, and of two intermediates or of its largest tensor.
  const Graph graph = graph_of(subject);
  int64_t longest_row = 0;
  int64_t largest = 0;
  for (const Storage& storage : graph.storages) {
    longest_row = std::max(longest_row, storage.layout.shape[0]);
    largest = std::max(largest, storage.layout.elements());
  }
  const Family family = subject.op().family;
  const bool reads_whole = family == Family::window || family == Family::scan;
  const int64_t computed = graph.nodes.size() > 1 ? graph.output_elements() : 0;
  return 160 * longest_row + (reads_whole ? 40 * largest : 80 * computed) +
         (subject.gradient ? 256 << 20 : std::min<int64_t>(16 * graph.bytes(), 256 << 20));
}

Case inner_product_of(const Case& subject) {
  return subject.op().inner_product(subject.parameters()).value_or(subject);
}

bool has_quantized_activations(const Case& subject) {
  const Case inner = inner_product_of(subject);
  const auto* product = inner.get<MulMat>();
  return product != nullptr && product->type_b.quantized();
}

Graph graph_of(const Case& subject) {
  require(!subject.gradient || subject.arrangement == Arrangement{},
          "a gradient takes only the usual memory");
  Graph graph = arranged(forward_graph(subject), subject.arrangement);
  if (subject.gradient && missing_gradient(graph).empty()) graph = with_gradients(std::move(graph));
  require(graph.bytes() <= max_case_bytes,
          "tensors of {} GiB are over the memory limit of {} GiB a case", graph.bytes() >> 30,
          max_case_bytes >> 30);
  return graph;
}

bool is_valid(const Case& subject) {
  try {
    graph_of(subject);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

std::string missing_variant(const Case& subject) {
  std::string variant = subject.op().missing_variant(subject.parameters());
  if (!variant.empty()) return variant;
  const Graph graph = arranged(forward_graph(subject), subject.arrangement);
  variant = graph.missing_variant();
  return variant.empty() && subject.gradient ? missing_gradient(graph) : variant;
}

bool is_16_bit_form(Case subject) {
  if (subject.gradient || subject.op().family == Family::graph ||
      !subject.op().missing_variant(subject.parameters()).empty())
    return false;
  for (const Field& field : fields_of(subject)) {
    Type* const* type = std::get_if<Type*>(&field.value);
    if (type != nullptr && ((*type)->name == "f16" || (*type)->name == "bf16")) **type = Type{};
  }
  return is_valid(subject) && missing_variant(subject).empty();
}

std::string cannot_judge(const Case& subject, const Codecs& codecs) {
  const std::string variant = missing_variant(subject);
  if (!variant.empty() && !is_16_bit_form(subject)) return "no reference for " + variant;
  Graph graph = graph_of(subject);
  if (graph.earlier) std::ranges::copy(graph.earlier->storages, std::back_inserter(graph.storages));
  for (const Storage& storage : graph.storages) {
    const Type& type = storage.layout.type;
    if (!type.integer() && !codecs.has(type)) return "no codec for " + type.name;
  }
  return {};
}

void generate_inputs(const Case& subject, const Sample& sample) {
  require(sample.draw.profile != Profile::tiled,
          "tiled data is never whole on the host, so it cannot be timed, dumped or written out; "
          "give other data, such as exact");
  const auto draw = [&](Sample into) {
    const bool is_sharp = into.draw.profile == Profile::sharp;
    if (is_sharp) into.draw.profile = Profile::uniform;
    subject.op().generate(subject.parameters(), into);
    if (is_sharp) sharpen(subject, into);
  };
  if (subject.arrangement.changes_strides())
    return draw_respaced(forward_graph(subject), graph_of(subject), sample, draw);
  if (!subject.gradient) return draw(sample);
  // The other profiles aim at kinks and poles, where there is no derivative.
  Sample smooth = sample;
  smooth.draw.profile = Profile::uniform;
  draw_loss_inputs(graph_of(subject), smooth);
  smooth.operands.inputs.resize(subject.op().graph(subject.parameters()).inputs.size());
  draw(smooth);
}

}  // namespace test_ops
