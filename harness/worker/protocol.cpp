#include "harness/worker/protocol.hpp"

#include "ops/case_text.hpp"

namespace test_ops {
namespace {

/// The same list of members serves to write and to read.
template <typename... Members>
Json pack(const std::tuple<Members&...>& members) {
  return std::apply([](const auto&... member) { return Json::array({Json(member)...}); }, members);
}

template <typename... Members>
void unpack(const Json& json, const std::tuple<Members&...>& members) {
  size_t next = 0;
  std::apply([&](auto&... member) { (json.at(next++).get_to(member), ...); }, members);
}

auto opening_members(auto& opening) {
  auto& settings = opening.settings;
  return std::tie(opening.role, opening.spec.kind, opening.spec.device, opening.spec.options,
                  settings.backend.ggml_dir, settings.backend.separate_tensors,
                  settings.tolerances_path, settings.tolerances_text, settings.reference,
                  settings.repeat, settings.dump_dir, settings.model_path, settings.sanitizer,
                  settings.jobs);
}

auto info_members(auto& info) {
  return std::tie(info.traits.name, info.traits.family, info.traits.features, info.description,
                  info.details, info.parallel_units, info.on_host);
}

auto type_members(auto& type) {
  return std::tie(type.name, type.block_size, type.block_bytes);
}

auto outcome_words(auto& outcome) {
  return std::tie(outcome.contract, outcome.path, outcome.kind, outcome.reason);
}

/// Sweeps send millions of outcomes, so their numbers go as bytes, and their words only when they
/// differ from the ones before.
struct OutcomeNumbers {
  int64_t status;
  double nmse;
  double threshold;
  double typical;
  uint64_t digest;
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

}  // namespace

Json encode(const Opening& opening) {
  return Json::array({pack(opening_members(opening)), opening.settings.threshold.value_or(-1)});
}

Opening decode_opening(const Json& json) {
  Opening opening;
  unpack(json[0], opening_members(opening));
  if (json[1] >= 0) opening.settings.threshold = json[1].get<double>();
  return opening;
}

Json encode(const BackendProfile& profile) {
  Json types = Json::array();
  for (const Type& type : profile.types) types.push_back(pack(type_members(type)));
  return Json::array({pack(info_members(profile.info)), types});
}

BackendProfile decode_profile(const Json& json) {
  BackendProfile profile;
  unpack(json[0], info_members(profile.info));
  for (const Json& type : json[1]) unpack(type, type_members(profile.types.emplace_back()));
  return profile;
}

Json encode(const Task& task) {
  std::vector<uint64_t> draws;
  for (const Draw& draw : task.draws)
    draws.insert(draws.end(), {static_cast<uint64_t>(draw.profile), draw.index});
  return Json::array({case_text(task.subject), task.seed, as_binary(draws), task.job, task.batch});
}

Task decode_task(const Json& json, const Types& types) {
  Task task{parse_case(json[0].get<std::string>(), types), json[1], {}, json[3], json[4]};
  const auto draws = from_binary<uint64_t>(json[2]);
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
                       outcome.typical, outcome.digest});
    if (i == 0 || outcome_words(outcome) != outcome_words(outcomes[i - 1]) ||
        outcome.extra != outcomes[i - 1].extra) {
      changes.push_back(Json::array({i, pack(outcome_words(outcome)), outcome.extra}));
    }
  }
  return Json::array({as_binary(numbers), changes});
}

void decode_outcomes(const Json& json, std::vector<Outcome>& outcomes) {
  const auto numbers = from_binary<OutcomeNumbers>(json[0]);
  auto change = json[1].begin();
  Outcome outcome;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (change != json[1].end() && (*change)[0].get<size_t>() == i) {
      unpack((*change)[1], outcome_words(outcome));
      outcome.extra = (*change++)[2];
    }
    outcome.status = static_cast<Status>(numbers[i].status);
    outcome.nmse = numbers[i].nmse;
    outcome.threshold = numbers[i].threshold;
    outcome.typical = numbers[i].typical;
    outcome.digest = numbers[i].digest;
    outcomes.push_back(outcome);
  }
}

Types with_known_types(const Types& types) {
  Types all = known_types();
  for (const Type& type : types) {
    if (std::ranges::count(all, type) == 0) all.push_back(type);
  }
  return all;
}

}  // namespace test_ops
