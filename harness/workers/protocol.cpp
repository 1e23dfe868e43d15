#include "harness/workers/protocol.hpp"

#include "backends/ggml/peer/opaque_case.hpp"
#include "ops/cases/case_text.hpp"

template <>
struct nlohmann::adl_serializer<std::optional<double>> {
  static void to_json(json& to, const std::optional<double>& value) {
    to = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<double>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<double>());
  }
};

namespace test_ops {

/// A task as it is sent. Its draws are pairs of numbers, as bytes.
struct SentTask {
  std::string subject;
  uint64_t seed = 0;
  nlohmann::json draws;
  Job job = Job::judge;
  int64_t batch = 1;
  InputPattern pattern;
  /// Absent for a case that is not the peer's.
  nlohmann::json peer;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputPattern, period, kept_extremes, kept_spikes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SentTask, subject, seed, draws, job, batch, pattern, peer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PeerName, op, parameters, why_opaque)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendSpec, kind, device, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendSettings, ggml_dir, rpc_servers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunSettings, backend, tolerances_path, tolerances_text,
                                   threshold, reference, repeat, dependent_launches, kernel_naming,
                                   dump_dir, model_path, capture_path, peer_program, sanitizer,
                                   jobs, timeout_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Opening, role, spec, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendTraits, name, family, features, partners)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendInfo, traits, description, details, parallel_units,
                                   on_host, memory_bytes, arranges_memory, ops, library_ops,
                                   thread_counts, batch_threads, extra_buffers, untested_types,
                                   untested_setters, changed_ops, type_names, claims_any_op,
                                   declines_late, indexes_as_arrays, has_own_cupti, scheduling,
                                   why_kernels_are_unnamed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, name, block_size, block_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendProfile, info, types)
// Only its words. `extra` goes beside them, since it must keep its order.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, contract, path, kind, reason)

namespace {

/// The library's mappings are for its unordered type.
template <typename Value>
Json to_message(const Value& value) {
  return Json(nlohmann::json(value));
}

template <typename Value>
Value from_message(const Json& message) {
  return nlohmann::json(message).get<Value>();
}

bool same_words(const Outcome& a, const Outcome& b) {
  return std::tie(a.contract, a.path, a.kind, a.reason, a.extra) ==
         std::tie(b.contract, b.path, b.kind, b.reason, b.extra);
}

/// Sweeps send millions of outcomes, so their numbers go as bytes, and their words only when they
/// differ from the ones before.
struct OutcomeNumbers {
  int64_t status;
  double nmse;
  double threshold;
  double typical;
  uint64_t digest;
  double seconds;
};

template <typename Value>
Json as_binary(const std::vector<Value>& values) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(values.data());
  return Json::binary({bytes, bytes + values.size() * sizeof(Value)});
}

template <typename Value>
std::vector<Value> from_binary(const Json& json) {
  std::vector<Value> values(json.get_binary().size() / sizeof(Value));
  std::ranges::copy(json.get_binary(), reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

/// The text of an opaque case says nothing, so its graph goes along.
nlohmann::json peer_part(const Case& subject) {
  if (!subject.peer_name) return {};
  nlohmann::json part = {{"name", *subject.peer_name}};
  if (const auto* opaque = subject.get<ggml::peer::OpaqueCase>()) {
    part["number"] = opaque->test->number;
    part["tensors"] = nlohmann::json(as_binary(opaque->test->tensors));
  }
  return part;
}

Case sent_case(const SentTask& sent, const Types& types) {
  if (sent.peer.is_null()) return parse_case(sent.subject, types);
  const auto name = std::make_shared<const PeerName>(sent.peer["name"].get<PeerName>());
  Case subject =
      sent.peer.contains("tensors")
          ? ggml::peer::opaque_case(std::make_shared<const ggml::peer::Test>(
                ggml::peer::Test{*name, sent.peer["number"],
                                 from_binary<ggml::SeenTensor>(Json(sent.peer["tensors"]))}))
          : parse_case(sent.subject, types);
  subject.peer_name = name;
  return subject;
}

}  // namespace

Json encode(const Opening& opening) {
  return to_message(opening);
}

Opening decode_opening(const Json& json) {
  return from_message<Opening>(json);
}

Json encode(const BackendProfile& profile) {
  return to_message(profile);
}

BackendProfile decode_profile(const Json& json) {
  return from_message<BackendProfile>(json);
}

Json encode(const Task& task) {
  std::vector<uint64_t> draws;
  for (const Draw& draw : task.draws)
    draws.insert(draws.end(), {static_cast<uint64_t>(draw.profile), draw.index});
  return to_message(SentTask{own_case_text(task.subject), task.seed,
                             nlohmann::json(as_binary(draws)), task.job, task.batch, task.pattern,
                             peer_part(task.subject)});
}

Task decode_task(const Json& json, const Types& types) {
  const auto sent = from_message<SentTask>(json);
  Task task{sent_case(sent, types), sent.seed, {}, sent.job, sent.batch, sent.pattern};
  const auto draws = from_binary<uint64_t>(Json(sent.draws));
  for (size_t i = 0; i < draws.size(); i += 2)
    task.draws.push_back({static_cast<Profile>(draws[i]), draws[i + 1]});
  return task;
}

Json encode(const std::vector<Outcome>& outcomes) {
  std::vector<OutcomeNumbers> numbers;
  Json changes = Json::array();
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Outcome& outcome = outcomes[i];
    numbers.push_back({static_cast<int64_t>(outcome.status), outcome.nmse, outcome.threshold,
                       outcome.typical, outcome.digest, outcome.seconds});
    if (i == 0 || !same_words(outcome, outcomes[i - 1]))
      changes.push_back(Json::array({i, to_message(outcome), outcome.extra}));
  }
  return Json::array({as_binary(numbers), changes});
}

std::vector<Outcome> decode_outcomes(const Json& json) {
  const auto numbers = from_binary<OutcomeNumbers>(json[0]);
  auto change = json[1].begin();
  std::vector<Outcome> outcomes;
  outcomes.reserve(numbers.size());
  Outcome outcome;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (change != json[1].end() && (*change)[0].get<size_t>() == i) {
      outcome = from_message<Outcome>((*change)[1]);
      outcome.extra = (*change++)[2];
    }
    outcome.status = static_cast<Status>(numbers[i].status);
    outcome.nmse = numbers[i].nmse;
    outcome.threshold = numbers[i].threshold;
    outcome.typical = numbers[i].typical;
    outcome.digest = numbers[i].digest;
    outcome.seconds = numbers[i].seconds;
    outcomes.push_back(outcome);
  }
  return outcomes;
}

Types with_known_types(const Types& types) {
  Types all = known_types();
  for (const Type& type : types) {
    if (std::ranges::count(all, type) == 0) all.push_back(type);
  }
  return all;
}

}  // namespace test_ops
