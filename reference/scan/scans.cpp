// The recurrent layers. The first part of each node has its outputs, and the second its last
// states.
#include "reference/families.hpp"
#include "reference/scan/recurrence.hpp"

namespace test_ops {
namespace {

/// One token of one head.
struct Moment {
  const Evaluation& at;
  int64_t head;
  int64_t token;
  int64_t sequence;

  int64_t heads() const { return at.node.parts[0].layout.shape[1]; }
  int64_t token_number() const { return sequence * at.node.parts[0].layout.shape[2] + token; }

  BoundedRow row(size_t input, int64_t index) const {
    BoundedRow values;
    at.inputs[input].read(index, values);
    return values;
  }
  /// For an input with a row for each token, and each of its own heads.
  BoundedRow of_head(size_t input, int64_t own_head) const {
    return row(input, token_number() * at.inputs[input].shape()[1] + own_head);
  }
  BoundedRow own(size_t input) const { return of_head(input, head); }
};

struct Layer {
  /// Advances the state by a token, and returns the output.
  BoundedRow (*step)(const Moment&, Recurrence&);
  size_t state_input;
  /// Whether the stored state has a row for each lane of the key, not of the value.
  bool rows_of_keys = false;
  /// The input that names the first state of each sequence, if it is not its own.
  std::optional<size_t> state_numbers{};
};

void write_state(const Moment& now, const Layer& layer, const Recurrence& state, int64_t slot) {
  const Layout& states = now.at.node.parts[1].layout;
  const int64_t batch = slot * now.at.node.parts[0].layout.shape[3] + now.sequence;
  if (batch >= states.shape[3]) return;
  BoundedRow values(states.shape[0]);
  for (int64_t row = 0; row < states.shape[1]; ++row) {
    for (int64_t i = 0; i < states.shape[0]; ++i)
      values[i] = layer.rows_of_keys ? state.at(i, row) : state.at(row, i);
    now.at.write_part(1, states.row_at(row, now.head, batch), values);
  }
}

void run_layer(const Evaluation& at, const Layer& layer) {
  const auto [rows, heads, tokens, sequences] = at.node.parts[0].layout.shape;
  const int64_t lanes = at.node.parts[1].layout.shape[0];
  const BoundedRow states = at.inputs[layer.state_input].read_all();
  const BoundedRow numbers =
      layer.state_numbers ? at.inputs[*layer.state_numbers].read_all_exactly() : BoundedRow();
  BoundedRow first(rows * lanes);
  for (int64_t sequence = 0; sequence < sequences; ++sequence) {
    const int64_t number =
        numbers.empty() ? sequence : static_cast<int64_t>(numbers[sequence].value);
    for (int64_t head = 0; head < heads; ++head) {
      const Bounded* stored = &states[(number * heads + head) * rows * lanes];
      for (int64_t i = 0; i < rows * lanes; ++i)
        first[i] = stored[layer.rows_of_keys ? i % lanes * rows + i / lanes : i];
      Recurrence state(first, lanes, at.rounding);
      for (int64_t token = 0; token < tokens; ++token) {
        const Moment now{at, head, token, sequence};
        at.write_part(0, now.token_number() * heads + head, layer.step(now, state));
        write_state(now, layer, state, tokens - 1 - token);
      }
    }
  }
}

Formula scanning(const Layer& layer) {
  return [layer](const Evaluation& at) { run_layer(at, layer); };
}

BoundedRow times(BoundedRow x, const Bounded& factor) {
  for (Bounded& value : x) value = value * factor;
  return x;
}

BoundedRow times(BoundedRow x, const BoundedRow& factors) {
  std::ranges::transform(x, factors, x.begin(), std::multiplies());
  return x;
}

/// A row of one logarithm stands for all lanes.
BoundedRow decays(BoundedRow logarithms, size_t lanes) {
  for (Bounded& value : logarithms) value = exp(value);
  logarithms.resize(lanes, logarithms[0]);
  return logarithms;
}

BoundedRow mamba(const Moment& now, Recurrence& state) {
  enum : size_t { s, x, dt, a, b, c };
  const int64_t group = now.head / (now.heads() / now.at.inputs[b].shape()[1]);
  const Bounded time = softplus(now.row(dt, now.token_number())[now.head]);
  const BoundedRow key = now.of_head(b, group);
  state.advance(
      {decays(times(now.row(a, now.head), time), key.size()), key, times(now.own(x), time)});
  return state.read(now.of_head(c, group));
}

/// The output comes from the state before the token, and from the token by a weight of its own.
BoundedRow rwkv6(const Moment& now, Recurrence& state) {
  enum : size_t { k, v, r, bonus, decay };
  const Recurrence::Step step{now.own(decay), now.own(k), now.own(v)};
  BoundedRow weighted = times(step.key, now.row(bonus, now.head));
  // Kernels multiply a term's four factors in any order, and may add it to the state on the way.
  const double reordered =
      now.at.rounding != nullptr ? 4 * now.at.rounding->arithmetic.worst_error() : 0;
  for (Bounded& lane : weighted) lane = widened(lane, reordered);
  const Bounded own_share = dot(weighted, now.own(r), now.at.rounding);
  BoundedRow out = state.read(now.own(r));
  std::ranges::transform(out, times(step.value, own_share), out.begin(), std::plus());
  state.advance(step);
  return out;
}

BoundedRow gated_linear_attention(const Moment& now, Recurrence& state) {
  enum : size_t { k, v, q, gate };
  state.advance({now.own(gate), now.own(k), now.own(v)});
  return state.read(times(now.own(q), now.at.real("scale")));
}

BoundedRow rwkv7(const Moment& now, Recurrence& state) {
  enum : size_t { r, decay, k, v, a, b };
  state.advance({now.own(decay), now.own(k), now.own(v), now.own(a), now.own(b)});
  return state.read(now.own(r));
}

/// The decayed state moves toward giving the value for the key, by a share beta.
BoundedRow gated_delta_rule(const Moment& now, Recurrence& state) {
  enum : size_t { q, k, v, gate, beta };
  const int64_t shared = now.head % now.at.inputs[k].shape()[1];
  const BoundedRow key = now.of_head(k, shared);
  const BoundedRow decay = decays(now.own(gate), key.size());
  const Bounded share = now.own(beta)[0];
  state.advance({decay, key, times(now.own(v), share), times(key, decay), times(key, -share)});
  return times(state.read(now.of_head(q, shared)),
               1 / sqrt(Bounded(static_cast<double>(key.size()), now.at.rounding)));
}

void running_sums(const Evaluation& at) {
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    // A kernel may take the sum up to a lane as that of its thread block, less what follows.
    constexpr size_t block = 32;
    Sum sum(at.rounding);
    for (size_t first = 0; first < x.size(); first += block) {
      const auto part = std::span(x).subspan(first, std::min(block, x.size() - first));
      const double cancelled = sum_of(part, at.rounding).error();
      for (Bounded& value : part) {
        sum.add(value);
        value = widened(sum.total(), 0, cancelled);
      }
    }
    at.write(row, x);
  }
}

}  // namespace

Formulas scan_formulas() {
  return {{&ops::ssm_scan, scanning({.step = mamba, .state_input = 0, .state_numbers = 6})},
          {&ops::rwkv_wkv6, scanning({.step = rwkv6, .state_input = 5, .rows_of_keys = true})},
          {&ops::gated_linear_attn,
           scanning({.step = gated_linear_attention, .state_input = 4, .rows_of_keys = true})},
          {&ops::rwkv_wkv7, scanning({.step = rwkv7, .state_input = 6})},
          {&ops::gated_delta_net, scanning({.step = gated_delta_rule, .state_input = 5})},
          {&ops::cumsum, running_sums}};
}

}  // namespace test_ops
