#include "harness/watch/window_judge.hpp"

#include <cstring>

#include "backends/ggml/import/import.hpp"
#include "backends/ggml/nodes/forms.hpp"
#include "harness/stop.hpp"
#include "harness/watch/window_values.hpp"
#include "ops/composite/node_keys.hpp"
#include "ops/require.hpp"

namespace test_ops::watch {
namespace {

/// All that a window's case depends on.
std::string form_key(const Target& target, const Window& window) {
  std::string key = target.label();
  const auto add = [&](const auto& plain) {
    key.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  };
  add(window.location.shares_memory);
  add(window.location.positions.reach());
  add(window.location.positions.lowest < 0);
  for (const SeenTensor& seen : window.tensors) {
    key.append(seen.type.text());
    add(seen.shape);
    add(seen.strides);
    if (seen.role == SeenTensor::Role::operand) continue;
    key.append(seen.op.text());
    add(seen.visible);
    add(seen.in_place);
    add(seen.offset);
    add(seen.parameters);
    add(seen.sources);
  }
  for (const Piece& piece : window.pieces) add(picked_shape(Shape{}, piece.picks));
  return key;
}

Types types_in(const Window& window) {
  Types types;
  for (const SeenTensor& seen : window.tensors) types.push_back(seen.layout().type);
  return types;
}

GraphCase graph_case_of(const Window& window, Likeness likeness) {
  GraphCase graph = GraphCase::as_built(script_of(window, likeness), types_in(window));
  require(graph.missing_variant().empty(), "test-ops cannot judge {}", graph.missing_variant());
  return graph;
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

/// A window's pieces, in the storages that its graph has for them.
struct BoundPieces {
  BoundPieces(const Window& window, const LoweredScript& lowered)
      : before(lowered.graph.storages.size()),
        after(before.size()),
        parts(lowered.graph.outputs.size()) {
    const Graph& graph = lowered.graph;
    for (const Piece& piece : window.pieces) {
      const SeenTensor& seen = window.tensors[piece.tensor];
      const size_t storage =
          lowered.tensors.at(ggml::name_at(window.tensors, piece.tensor)).storage;
      const Layout& layout = graph.storages[storage].layout;
      require(layout.type == seen.layout().type && layout.extent() == std::ssize(piece.bytes),
              "its result has another type or size than test-ops expects");
      (seen.role == SeenTensor::Role::operand && !piece.is_update ? before : after)[storage] =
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

std::string why_opaque(const Window& window) {
  try {
    for (int i = 0; i < std::ssize(window.tensors); ++i) {
      if (window.tensors[i].role == SeenTensor::Role::node) ggml::import_node(window.tensors, i);
    }
  } catch (const ggml::Opaque& reason) {
    return reason.what();
  }
  return {};
}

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
  const LoweredScript& lowered = made.real.lowered();
  const bool has_own_case = lowered.node_cases.size() == 1 &&
                            is_case_of(lowered.node_cases[0].value(), lowered.graph.nodes[0]);
  made.shown = has_own_case ? lowered.node_cases[0].value() : Case(made.real);
  const BackendTraits& traits = target.runner->profile().info.traits;
  made.tolerance = rules_.find(traits, made.real);
  // A user's rule for the op may have a threshold, which a graph's nodes cannot.
  if (const Tolerance own = rules_.find(traits, made.shown); own.threshold) made.tolerance = own;
  return known = std::make_shared<const WindowCase>(std::move(made));
}

void WindowJudge::judge_values(const Window& window, const Codecs& codecs,
                               Judgement& judgement) const {
  const WindowCase& form = *judgement.form;
  const LoweredScript& lowered = form.picked.subject.get<GraphCase>()->lowered();
  const bool has_stray_mask = check_operands_finite(window);
  require_distinct_rows(window, codecs);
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
  // Kernels may differ on what such an op makes of -inf.
  require(!has_stray_mask || found.outcome.status == Status::pass, "{}", non_finite_operand);
  const bool may_mask = std::ranges::count(found.expected, -INFINITY) > 0 && may_give_mask(window);
  for (size_t i = 0; i < got.size() && !judgement.non_finite && !has_stray_mask; ++i) {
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

std::function<Judgement()> WindowJudge::prepare(const Target& target, const Window& window) {
  Judgement judgement;
  const Codecs* codecs = nullptr;
  try {
    require(target.runner != nullptr, "test-ops cannot open its device: {}", target.problem);
    require(window.problem.empty() || window.location.signal != 0, "{}", window.problem);
    judgement.form = case_of(target, window);
    codecs = &devices_.codecs_for(target, types_in(window));
  } catch (const std::invalid_argument& error) {
    judgement.not_judged = error.what();
  }
  return [this, &window, codecs, judgement] { return judge(window, codecs, judgement); };
}

Judgement WindowJudge::judge(const Window& window, const Codecs* codecs,
                             Judgement judgement) const {
  const Location& location = window.location;
  const Stopwatch clock;
  try {
    if (codecs != nullptr)
      judgement.not_judged = cannot_judge(judgement.form->picked.subject, *codecs);
    if (judgement.not_judged.empty() && location.signal == 0 && location.status == 0)
      judge_values(window, *codecs, judgement);
  } catch (const std::invalid_argument& error) {
    judgement.not_judged = error.what();
  } catch (const std::bad_alloc&) {
    judgement.not_judged = "there is too little memory for its reference";
  }
  Outcome& outcome = judgement.outcome;
  if (location.signal != 0) {
    outcome = {.status = Status::crash,
               .kind = "crash",
               .reason = fmt::format("the program got signal {} ({}) in this kernel",
                                     location.signal, strsignal(location.signal))};
  } else if (location.status != 0) {
    outcome = {.status = Status::fail,
               .kind = "error",
               .reason = fmt::format("ggml_backend_graph_compute returned {}", location.status)};
  }
  if (is_failure(outcome.status)) judgement.not_judged.clear();
  outcome.threads = location.threads;
  outcome.seconds = clock.seconds();
  return judgement;
}

}  // namespace test_ops::watch
