#include "tools/python/binding/trial.hpp"

#include <fmt/format.h>

#include "harness/files.hpp"
#include "ops/cases/case_text.hpp"
#include "reference/row_numbers.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/rules/rule_file.hpp"
#include "tools/python/binding/answers.hpp"
#include "tools/python/binding/call_description.hpp"

namespace test_ops::python {
namespace {

std::shared_ptr<const Rules> rules_from(const std::string& path) {
  static const auto built_in = std::make_shared<const Rules>(load_rules());
  return path.empty() ? built_in
                      : std::make_shared<const Rules>(load_rules(read_text_file(path), path));
}

Case judged_case(const std::string& text) {
  Case subject = parse_case(text);
  std::string refusal = cannot_judge(subject, python_codecs());
  if (refusal.empty()) refusal = beyond_python(subject);
  if (!refusal.empty()) throw Declined(refusal);
  return subject;
}

}  // namespace

Trial::Trial(const Json& request)
    : rules_(rules_from(request.at("tolerances"))),
      task_{judged_case(request.at("case")), parse_seed(request.at("seed").get<std::string>()), {}},
      target_{{"python", request.at("kernel"), {}}, {}, nullptr, {}},
      replay_start_(request.at("replay")),
      tolerance_{std::nullopt, {rules_->contract(request.at("contract"))}},
      arena_(graph_of(task_.subject), {}, 1),
      image_(arena_) {
  if (!request.contains("limit")) return;
  task_.job = Job::judge_briefly;
  distribution_.emplace(request["limit"].get<double>());
}

Json Trial::call() const {
  return describe_call(task_.subject, arena_);
}

Sample Trial::sample() const {
  return {image_.operands(0), python_codecs(), draw_,
          sample_key(task_.seed, task_.subject, draw_.profile)};
}

void Trial::draw(Draw draw, std::byte* block) {
  draw_ = draw;
  generate_inputs(task_.subject, sample());
  std::memcpy(block, image_.before(1).data(), image_.before(1).size());
}

void Trial::take_inputs(const std::byte* block) {
  // Limits for real data assume nothing of it.
  draw_ = {Profile::capture};
  const Operands operands = image_.operands(0);
  for (size_t i = 0; i < operands.storages.size(); ++i)
    std::copy_n(block + arena_.offsets[i], arena_.claimed[i], operands.storages[i]);
  require_row_numbers_in_range(arena_.graph, sample());
}

Record Trial::result_record(const Outcome& outcome) const {
  Record record = target_.result_record(task_.seed, task_.subject, draw_, outcome);
  const bool drawn = draw_.profile != Profile::capture;
  record["replay"] = drawn ? fmt::format("{}, data='{}', sample={})", replay_start_,
                                         profile_name(draw_.profile), draw_.index)
                           : "";
  if (!drawn) record["data"] = "";
  return record;
}

Json Trial::judge(const std::byte* block) {
  std::copy_n(block, arena_.bytes(), image_.after(1).data());
  Outcome outcome = assess({task_, tolerance_, rules_->contracts, ReferenceMode::f32, {}, true},
                           sample(), image_, 0);
  outcome.digest = image_.input_digest(0);
  if (distribution_) {
    distribution_->add(outcome, [&] { return result_record(outcome); });
    return {};
  }
  return result_answer(result_record(outcome));
}

Json Trial::sweep() const {
  Record record = target_.case_record("sweep", task_.subject);
  record["data"] = profile_name(draw_.profile);
  distribution_.value().write_to(record);
  return sweep_answer(record);
}

}  // namespace test_ops::python
