#include "tools/watch/window_judge.hpp"

#include <cstring>

#include "backends/ggml/nodes/op_params.hpp"
#include "harness/stop.hpp"
#include "ops/composite/node_forms.hpp"
#include "ops/require.hpp"
#include "tools/watch/node_statement.hpp"

namespace test_ops::watch {
namespace {

/// All that a window's case depends on.
std::string form_key(const Target& target, const Window& window) {
  std::string key = target.label();
  const auto add = [&](const auto& plain) {
    key.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  };
  add(window.place.shares_memory);
  add(window.place.positions.reach());
  add(window.place.positions.lowest < 0);
  for (const SeenTensor& seen : window.tensors) {
    key.append(seen.type.text());
    add(seen.shape);
    add(seen.strides);
    if (seen.role == SeenTensor::Role::operand) continue;
    key.append(seen.op.text());
    add(seen.visible);
    add(seen.offset);
    add(seen.parameters);
    add(seen.sources);
  }
  for (const Piece& piece : window.pieces) add(picked_shape(Shape{}, piece.picks));
  return key;
}

Types types_in(const Window& window) {
  Types types;
  for (const SeenTensor& seen : window.tensors) types.push_back(type_of(seen));
  return types;
}

GraphCase graph_case_of(const Window& window, Likeness likeness) {
  GraphCase graph(script_of(window, likeness), types_in(window));
  require(graph.missing_variant().empty(), "test-ops cannot judge {}", graph.missing_variant());
  return graph;
}

/// Only these ops give -inf a meaning: masked.
bool takes_masked_values(const SeenTensor& node, size_t source) {
  const std::string_view op = node.op.text();
  if (op == "FLASH_ATTN_EXT") return source == 3;
  return op == "SOFT_MAX" || op == "ADD" || op == "EXP" || op == "ARGSORT" || op == "TOP_K" ||
         op == "ARGMAX" || op == "DUP" || op_named(op).family == Family::movement;
}

/// By their bits, since this runs over every weight.
template <typename Bits>
bool holds_non_finite(std::span<const std::byte> bytes, Bits infinity, bool may_be_masked) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  const Bits allowed = may_be_masked ? sign | infinity : 0;
  Bits found = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    const auto bits = load<Bits>(&bytes[at]);
    found |= static_cast<Bits>((bits & infinity) == infinity) & static_cast<Bits>(bits != allowed);
  }
  return found != 0;
}

bool holds_non_finite(const Window& window, const Piece& piece, bool may_be_masked) {
  const std::string_view type = window.tensors[piece.tensor].type.text();
  if (type == "f32") return holds_non_finite<uint32_t>(piece.bytes, 0x7F800000, may_be_masked);
  if (type == "f16") return holds_non_finite<uint16_t>(piece.bytes, 0x7C00, may_be_masked);
  return type == "bf16" && holds_non_finite<uint16_t>(piece.bytes, 0x7F80, may_be_masked);
}

/// Whether a -inf in its result may be meant. A sampler masks tokens with the logarithm of zero,
/// and whatever follows a mask hands it on.
bool may_give_mask(const Window& window) {
  const auto makes_mask = [](const SeenTensor& seen) {
    const std::string_view op = seen.op.text();
    return seen.role == SeenTensor::Role::node &&
           (op == "LOG" || op == "FILL" || op == "DIAG_MASK_INF");
  };
  const SeenTensor& last = window.tensors.back();
  // A cache is read once it has been written.
  const int cache = last.op.text() == "SET_ROWS" ? last.sources[2] : absent;
  const auto is_masked_operand = [&](const Piece& piece) {
    return window.tensors[piece.tensor].role == SeenTensor::Role::operand &&
           piece.tensor != cache && holds_non_finite(window, piece, false);
  };
  // Attention's mask does not reach its result.
  if (last.op.text() == "FLASH_ATTN_EXT") return false;
  return (takes_masked_values(last, 0) && cache == absent) ||
         std::ranges::any_of(window.tensors, makes_mask) ||
         std::ranges::any_of(window.pieces, is_masked_operand);
}

void require_finite_operands(const Window& window) {
  for (const SeenTensor& node : window.tensors) {
    for (size_t i = 0; node.role == SeenTensor::Role::node && i < node.sources.size(); ++i) {
      const Piece* piece = piece_of(window, node.sources[i]);
      // A cache is read once it has been written.
      if (piece == nullptr || window.tensors[piece->tensor].role != SeenTensor::Role::operand ||
          (node.op.text() == "SET_ROWS" && i == 2))
        continue;
      require(!holds_non_finite(window, *piece, takes_masked_values(node, i)),
              "an operand already holds a NaN or an infinity");
    }
  }
}

/// Two rows that go to one place may arrive in any order.
void require_distinct_places(const Window& window, const Codecs& codecs) {
  const SeenTensor& node = window.tensors.back();
  const Piece* piece = node.op.text() == "SET_ROWS" ? piece_of(window, node.sources[1]) : nullptr;
  if (piece == nullptr) return;
  const SeenTensor& seen = window.tensors[piece->tensor];
  std::vector<std::byte> bytes = piece->bytes;
  Values places = read_outputs({{Layout::dense(type_of(seen), seen.shape), bytes.data()}}, codecs);
  for (auto row = places.begin(); row != places.end(); row += seen.shape[0]) {
    std::sort(row, row + seen.shape[0]);
    require(std::adjacent_find(row, row + seen.shape[0]) == row + seen.shape[0],
            "it writes one row twice");
  }
}

std::vector<int64_t> worst_lanes(const Verdict& verdict, int64_t lanes) {
  constexpr size_t most = 16;
  std::vector<int64_t> found = {verdict.worst % lanes};
  for (int64_t i = 0; i < std::ssize(verdict.excess) && found.size() < most; ++i) {
    if (verdict.excess[i] > 1 && std::ranges::count(found, i % lanes) == 0)
      found.push_back(i % lanes);
  }
  std::ranges::sort(found);
  return verdict.excess[verdict.worst] > 1 ? found : std::vector<int64_t>{};
}

/// ggml's CPU backend ignores a product's precision. Any other may take bf16 where it is allowed.
void allow_requested_precisions(const Rules& rules, const BackendTraits& traits,
                                const Window& window, WindowCase& form) {
  if (traits.family == "ggml:CPU" || form.tolerance.of_nodes.empty()) return;
  const LoweredScript& lowered = form.real.lowered();
  for (int index = 0; index < std::ssize(window.tensors); ++index) {
    const SeenTensor& seen = window.tensors[index];
    if (seen.role != SeenTensor::Role::node || !ggml::allows_bf16(seen.op.text(), seen.parameters))
      continue;
    const auto& nodes = lowered.graph.nodes;
    const size_t node =
        std::ranges::find(nodes, lowered.tensors.at(name_at(window, index)), &Node::output) -
        nodes.begin();
    NodeCase in_bf16{lowered.node_cases.at(node).value(), {}};
    in_bf16.field("type_a").assign("bf16", known_types());
    std::ranges::copy(rules.find(traits, in_bf16.subject).contracts,
                      std::back_inserter(form.tolerance.of_nodes[node]));
  }
}

/// A window's pieces, at the places that its graph has for them.
struct BoundPieces {
  BoundPieces(const Window& window, const LoweredScript& lowered)
      : before(lowered.graph.storages.size()),
        after(before.size()),
        parts(lowered.graph.outputs.size()) {
    const Graph& graph = lowered.graph;
    for (const Piece& piece : window.pieces) {
      const SeenTensor& seen = window.tensors[piece.tensor];
      const size_t storage = lowered.tensors.at(name_at(window, piece.tensor)).storage;
      const Layout& layout = graph.storages[storage].layout;
      require(layout.type == type_of(seen) && layout.extent() == std::ssize(piece.bytes),
              "its result has another type or size than test-ops expects");
      (seen.role == SeenTensor::Role::operand ? before : after)[storage] =
          memory.emplace_back(renumbered(window, piece)).data();
      for (size_t i = 0; i < parts.size(); ++i) {
        if (graph.outputs[i].storage != storage) continue;
        const Shape& own = graph.outputs[i].layout.shape;
        parts[i] = own == picked_shape(seen.shape, piece.picks) ? std::pair(seen.shape, piece.picks)
                                                                : std::pair(own, Picks{});
      }
    }
    for (const View& output : graph.outputs) {
      require(after[output.storage] != nullptr, "a step that the reference needs was fused away");
      if (before[output.storage] == nullptr) before[output.storage] = after[output.storage];
    }
  }

  std::vector<std::vector<std::byte>> memory;
  std::vector<std::byte*> before;
  std::vector<std::byte*> after;
  std::vector<std::pair<Shape, Picks>> parts;
};

}  // namespace

std::shared_ptr<const WindowCase> WindowJudge::case_of(const Target& target, const Window& window) {
  // A server sees ever new counts of tokens.
  constexpr size_t most_forms = 4096;
  if (cases_.size() > most_forms) cases_.clear();
  std::shared_ptr<const WindowCase>& known = cases_[form_key(target, window)];
  if (known) return known;
  const GraphCase picked = graph_case_of(window, Likeness::picked);
  WindowCase made{picked, Likeness::picked, picked, {picked, 0, {{Profile::capture}}}, {}};
  for (const Likeness likeness : {Likeness::strides, Likeness::shapes}) {
    try {
      const GraphCase real = graph_case_of(window, likeness);
      graph_of(real);
      made.real = real;
      made.likeness = likeness;
      break;
    } catch (const std::invalid_argument&) {
      continue;
    }
  }
  const std::vector<Case> nodes = made.real.node_cases();
  made.shown = nodes.size() == 1 ? nodes[0] : Case(made.real);
  const BackendTraits& traits = target.runner->profile().info.traits;
  made.tolerance = rules_.find(traits, made.real);
  // A user's rule for the op may have a threshold, which a graph's nodes cannot.
  if (const Tolerance own = rules_.find(traits, made.shown); own.threshold) made.tolerance = own;
  allow_requested_precisions(rules_, traits, window, made);
  return known = std::make_shared<const WindowCase>(std::move(made));
}

void WindowJudge::judge_values(const Window& window, const Codecs& codecs,
                               Judgement& judgement) const {
  const WindowCase& form = *judgement.form;
  const LoweredScript& lowered = form.picked.subject.get<GraphCase>()->lowered();
  require_finite_operands(window);
  require_distinct_places(window, codecs);
  const BoundPieces pieces(window, lowered);
  const Operands computed = bind_operands(lowered.graph, pieces.after);
  const Sample sample{bind_operands(lowered.graph, pieces.before),
                      codecs,
                      form.picked.draws[0],
                      0,
                      nullptr,
                      &computed};
  const Values got = read_outputs(computed.outputs, codecs);
  Assessment found = assess_values(
      {form.picked, form.tolerance, rules_.contracts, ReferenceMode::f32, pieces.parts}, sample,
      got);
  const bool may_mask = std::ranges::count(found.expected, -INFINITY) > 0 && may_give_mask(window);
  for (size_t i = 0; i < got.size() && !judgement.non_finite; ++i) {
    const bool masked = may_mask && got[i] == -INFINITY && found.expected[i] == -INFINITY;
    if (!std::isfinite(got[i]) && !masked) judgement.non_finite = {got[i], found.expected[i]};
  }
  const auto is_finite = [&](double value) {
    return std::isfinite(value) || (may_mask && value == -INFINITY);
  };
  // Which of NaN and infinity an overflow gives depends on the order of a sum.
  require(!found.verdict.failed() || std::ranges::all_of(found.expected, is_finite) ||
              !std::ranges::equal(got, found.expected, {}, is_finite, is_finite),
          "its true result is out of range");
  if (found.verdict.failed())
    judgement.wrong_lanes = worst_lanes(found.verdict, computed.output().shape[0]);
  judgement.outcome = std::move(found.outcome);
  if (form.tolerance.lenient) judgement.outcome.extra["lenient"] = true;
}

Judgement WindowJudge::judge(const Target& target, const Window& window) {
  Judgement judgement;
  const Place& place = window.place;
  const Stopwatch clock;
  try {
    require(target.runner != nullptr, "test-ops cannot open its device: {}", target.problem);
    require(window.problem.empty() || place.signal != 0, "{}", window.problem);
    judgement.form = case_of(target, window);
    const Codecs& codecs = devices_.codecs_for(target, types_in(window));
    const std::string refusal = cannot_judge(judgement.form->picked.subject, codecs);
    require(refusal.empty(), "{}", refusal);
    if (place.signal == 0 && place.status == 0) judge_values(window, codecs, judgement);
  } catch (const std::invalid_argument& error) {
    judgement.not_judged = error.what();
  } catch (const std::bad_alloc&) {
    judgement.not_judged = "there is too little memory for its reference";
  }
  Outcome& outcome = judgement.outcome;
  if (place.signal != 0) {
    outcome = {.status = Status::crash,
               .kind = "crash",
               .reason = fmt::format("the program got signal {} ({}) in this kernel", place.signal,
                                     strsignal(place.signal))};
  } else if (place.status != 0) {
    outcome = {.status = Status::fail,
               .kind = "error",
               .reason = fmt::format("ggml_backend_graph_compute returned {}", place.status)};
  }
  if (is_failure(outcome.status)) judgement.not_judged.clear();
  outcome.threads = place.threads;
  outcome.seconds = clock.seconds();
  return judgement;
}

}  // namespace test_ops::watch
