#include <cmath>
#include <set>

#include "ops/cases/derived/derived.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {
namespace {

using Sizing = std::pair<Shape, Roundness>;

/// No value if the op does not take it.
std::optional<Graph> graph_if_judged(const Case& subject) {
  try {
    return missing_variant(subject).empty() ? std::optional(graph_of(subject)) : std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

/// Whether the arrangement makes a difference that a kernel could mind.
bool is_telling(const Case& subject, const Graph& usual, const View& tensor) {
  const auto [kind, index] = subject.arrangement;
  if (kind == Arrangement::reused) {
    const auto could_take_its_place = [&](const Node& node) {
      return node.output.layout == tensor.layout;
    };
    if (std::ranges::none_of(usual.nodes, could_take_its_place)) return false;
  }
  const std::optional<Graph> graph = graph_if_judged(subject);
  if (!graph || !subject.arrangement.changes_strides()) return graph.has_value();
  const View moved = arranged_tensors(*graph)[index].value();
  return kind == Arrangement::shifted ? tensor.layout.is_dense() : !moved.layout.is_dense();
}

/// The result counts only where a caller chooses its memory, and it is no input.
std::vector<std::pair<int64_t, View>> operands_of(const Graph& graph) {
  const Inputs tensors = arranged_tensors(graph);
  const bool has_destination =
      graph.nodes.back().op->operand_with(OperandRole::destination).has_value();
  std::vector<std::pair<int64_t, View>> operands;
  for (int64_t i = 0; i < std::ssize(graph.inputs) + (has_destination ? 1 : 0); ++i) {
    if (const std::optional<View>& tensor = tensors[i]) operands.emplace_back(i, *tensor);
  }
  return operands;
}

class LayoutCases {
 public:
  explicit LayoutCases(const SuiteRequest& request) : on_host_(request.on_host) {}

  std::vector<Case> of(const Variants& variants) {
    // Above one tile and below it. Kernels for a plain matrix ask that it has no batches.
    const Sizing all_axes = {{7, 5, 3, 2}, Roundness::ragged};
    const std::vector<Sizing> sizings = {
        {{67, 35, 2, 1}, Roundness::ragged}, all_axes, {{64, 64, 1, 1}, Roundness::round}};
    RoundRobin<Sizing> in_turn(sizings);
    std::vector<const Variant*> without_all_axes;
    for (const Variant& variant : variants) {
      if (&variant == variants.data()) {
        for (const Sizing& sizing : sizings) add(variant, sizing, true);
        continue;
      }
      const Sizing sizing = in_turn.next();
      const bool has_own_kernel = variant.has_new_types && !variant.quantized;
      add(variant, sizing, has_own_kernel);
      if (has_own_kernel && sizing != all_axes) without_all_axes.push_back(&variant);
    }
    // A wrong stride shows only along an axis that is longer than 1.
    for (const Variant* variant : without_all_axes) add(*variant, all_axes, true);
    return std::move(cases_);
  }

 private:
  /// A variant that does not take all gets those that no earlier one had, and two in turn.
  void add(const Variant& variant, const Sizing& sizing, bool takes_all) {
    Case subject =
        with_sizes(variant.subject, variant.sizes, sizing.first, sizing.second, small_case_work);
    for (const SizeKey& key : variant.sizes) {
      if (key.picks_kernel && sizing.second == Roundness::ragged)
        set_size(subject, key, tokens_.next(), Roundness::ragged);
    }
    const Graph usual = graph_of(subject);
    const auto operands = operands_of(usual);
    const size_t choices = operands.size() * Arrangement::written;
    int wanted = 2;
    for (size_t i = 0, start = turn_; i < choices; ++i) {
      const size_t choice = (start + i) % choices;
      const auto& [index, tensor] = operands[choice % operands.size()];
      subject.arrangement = {1 + static_cast<int64_t>(choice / operands.size()), index};
      // A host runs one op after another, but the op must still wait for what it writes over.
      if (subject.arrangement.kind == Arrangement::written && on_host_ &&
          !usual.holds_output(tensor.storage))
        continue;
      const std::pair both(index, subject.arrangement.kind);
      if ((!takes_all && wanted <= 0 && seen_.contains(both)) ||
          !is_telling(subject, usual, tensor))
        continue;
      cases_.push_back(subject);
      seen_.insert(both);
      if (!takes_all && wanted-- > 0) turn_ = choice + 1;
    }
  }

  bool on_host_;
  RoundRobin<int64_t> tokens_{{35, 1, 3, 1, 11}};
  size_t turn_ = 0;
  std::set<std::pair<int64_t, int64_t>> seen_;
  std::vector<Case> cases_;
};

bool fits_device(const Graph& graph, const SuiteRequest& request) {
  return request.on_host || device_memory_need(graph) <= request.device_bytes;
}

/// Each operand along each axis, and each of its types along one. Only the axes go farther.
void add_far_cases(const Variants& variants, const SuiteRequest& request,
                   std::vector<Case>& cases) {
  std::set<std::pair<int64_t, size_t>> seen_axes;
  std::set<std::pair<int64_t, std::string>> seen_types;
  std::vector<Shape> shapes = {{64, 9, 1, 1}, {32, 5, 9, 1}, {32, 3, 2, 9}};
  for (const Variant& variant : variants) {
    for (const Shape& sizes : shapes) {
      const Case usual =
          with_sizes(variant.subject, variant.sizes, sizes, Roundness::ragged, small_case_work);
      for (const auto& [index, tensor] : operands_of(graph_of(usual))) {
        const std::pair axis(index, outermost_axis(tensor.layout.shape));
        const std::pair type(index, tensor.layout.type.name);
        if (seen_axes.contains(axis) && seen_types.contains(type)) continue;
        // For other experts, CUDA copies the ids to the host with all the gaps between them.
        if (tensor.layout.type.integer() && usual.op().family == Family::product &&
            !variant.quantized && !request.on_host)
          continue;
        Case subject = usual;
        subject.arrangement = {Arrangement::far, index};
        const std::optional<Graph> graph = graph_if_judged(subject);
        if (!graph || !fits_device(*graph, request)) continue;
        cases.push_back(subject);
        seen_types.insert(type);
        if (!seen_axes.insert(axis).second) continue;
        subject.arrangement.kind = Arrangement::farther;
        if (fits_device(graph_of(subject), request)) cases.push_back(subject);
      }
    }
    std::rotate(shapes.begin(), shapes.begin() + 1, shapes.end());
  }
}

/// Many rows, and many batches, but too few of those to meet a launch limit.
void add_last_cases(const Variants& variants, const SuiteRequest& request,
                    std::vector<Case>& cases) {
  // The largest weights of real models are quantized.
  const auto quantized = std::ranges::find_if(variants, &Variant::quantized);
  const bool has_weights =
      variants[0].subject.op().family == Family::product && quantized != variants.end();
  for (const Shape& sizes : {Shape{1024, 37, 1, 1}, {256, 129, 3, 1}}) {
    const Variant& variant = has_weights && sizes[2] > 1 ? *quantized : variants[0];
    Case subject =
        with_sizes(variant.subject, variant.sizes, sizes, Roundness::ragged, 10 * small_case_work);
    std::set<int64_t> seen_copies;
    for (int64_t index = 0; index < std::ssize(arranged_tensors(graph_of(variant.subject)));
         ++index) {
      subject.arrangement = {Arrangement::last, index};
      const std::optional<Graph> graph = graph_if_judged(subject);
      if (graph && fits_device(*graph, request) &&
          seen_copies.insert(graph->staging->copies).second)
        cases.push_back(subject);
    }
  }
}

}  // namespace

std::vector<Case> layout_cases(const Variants& variants, const SuiteRequest& request) {
  return LayoutCases(request).of(variants);
}

std::vector<Case> launch_limit_cases(const Variants& variants) {
  if (variants.empty()) return {};
  const Variant& plainest = variants[0];
  std::vector<Case> cases;
  const auto add = [&](const Case& subject) {
    constexpr double most_work = 3e9;
    if (work_of(subject) <= most_work) cases.emplace_back(subject).takes_one_profile = true;
  };
  Case batched =
      with_sizes(plainest.subject, plainest.sizes, {2, 2, 257, 257}, Roundness::ragged, INFINITY);
  add(batched);
  batched.arrangement = {Arrangement::row_gaps, 0};
  if (graph_if_judged(batched)) add(batched);
  if (plainest.subject.op().family != Family::movement) return cases;
  const Case least =
      with_sizes(plainest.subject, plainest.sizes, {2, 2, 1, 1}, Roundness::ragged, 0);
  for (const SizeKey& key : plainest.sizes) {
    if (Case subject = least;
        key.axis > 0 &&
        set_size(subject, key, (key.axis == 1 ? 1 << 21 : 1 << 19) + 3, Roundness::ragged))
      add(subject);
  }
  return cases;
}

std::vector<Case> contended_cases(const Variants& variants) {
  std::vector<Case> cases;
  for (const Variant& variant : variants) {
    // Products share out their work in a way of its own for each type of float.
    const Family family = variant.subject.op().family;
    const bool has_own_kernel = family == Family::product || family == Family::attention;
    if (&variant != variants.data() &&
        !(variant.has_new_types && !variant.quantized && has_own_kernel))
      continue;
    cases.push_back(with_sizes(variant.subject, variant.sizes, {128, 64, 1, 1}, Roundness::round,
                               small_case_work));
    cases.back().arrangement.kind = Arrangement::contended;
    if (!is_valid(cases.back())) cases.pop_back();
  }
  return cases;
}

std::vector<Case> wide_offset_cases(const Variants& variants, const SuiteRequest& request) {
  std::vector<Case> cases;
  add_far_cases(variants, request, cases);
  if (!request.on_host && !variants.empty()) add_last_cases(variants, request, cases);
  return cases;
}

}  // namespace test_ops
