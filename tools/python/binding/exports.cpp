// What test_ops/_core.py calls. Each answer is JSON, and lasts until the thread's next call.
#include <cfenv>
#include <unordered_set>

#include "harness/search/failure.hpp"
#include "harness/workers/worker.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/overrides.hpp"
#include "ops/cases/suite.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"
#include "tools/python/binding/call_description.hpp"
#include "tools/python/binding/match.hpp"
#include "tools/python/binding/python_backend.hpp"
#include "tools/python/binding/trial.hpp"

namespace test_ops::python {
namespace {

template <typename Action>
Json value_or_error(Action action) {
  const auto error = [](const char* kind, const std::exception& cause) {
    return Json{{"error", kind}, {"message", error_text(cause)}};
  };
  try {
    return {{"value", action()}};
  } catch (const std::invalid_argument& cause) {
    return error("bad input", cause);
  } catch (const Declined& cause) {
    return error("declined", cause);
  } catch (const std::bad_alloc& cause) {
    return error("memory", cause);
  } catch (const std::exception& cause) {
    return error("other", cause);
  }
}

template <typename Action>
const char* answer_with(Action action) {
  // A kernel's library may have asked the processor to flush small numbers to zero.
  std::fenv_t callers_mode;
  std::fegetenv(&callers_mode);
  std::fesetenv(FE_DFL_ENV);
  thread_local std::string answer;
  answer = value_or_error(action).dump(-1, ' ', false, Json::error_handler_t::replace);
  std::fesetenv(&callers_mode);
  return answer.c_str();
}

Json suite_of(const Json& request) {
  const Recipe& op = recipe_named(uppercase(request.at("op").get<std::string>()));
  const auto size = static_cast<SuiteSize>(index_of_name(
      "suite", request.at("suite").get<std::string>(), {"quick", "default", "thorough"}));
  require(op.family != Family::graph, "a Python kernel is given no GRAPH");
  std::vector<Case> suite =
      suite_cases({size, python_codecs().types()}, [&](const Recipe& one) { return &one == &op; });
  Json texts = Json::array();
  std::unordered_set<std::string> seen;
  for (const Case& subject : overridden(std::move(suite), request.at("overrides"), known_types())) {
    if (cannot_judge(subject, python_codecs()).empty() && beyond_python(subject).empty() &&
        seen.insert(case_text(subject)).second)
      texts.push_back(case_text(subject));
  }
  require(!texts.empty(), "no such case of {} can be judged", op.name);
  return texts;
}

const Type& decodable_type(const char* name) {
  return type_named(name, python_codecs().types());
}

}  // namespace

extern "C" {

const char* test_ops_ops() {
  return answer_with(op_names);
}

const char* test_ops_seed(const char* text) {
  return answer_with([&] { return seed_text(parse_seed(text)); });
}

const char* test_ops_cases(const char* request) {
  return answer_with([&] { return suite_of(Json::parse(request)); });
}

const char* test_ops_describe(const char* text) {
  return answer_with([&] {
    const Case subject = parse_case(text);
    return describe_call(subject, Arena(graph_of(subject), {}, 1));
  });
}

const char* test_ops_block(const char* type_name) {
  return answer_with([&] {
    const Type& type = decodable_type(type_name);
    return Json{{"values", type.block_size}, {"bytes", type.block_bytes}};
  });
}

const char* test_ops_decode(const char* type, const std::byte* blocks, float* values,
                            size_t count) {
  return answer_with([&] {
    python_codecs().of(decodable_type(type)).decode(blocks, {values, count});
    return nullptr;
  });
}

const char* test_ops_open(const char* request, Trial** trial) {
  return answer_with([&] { return (*trial = new Trial(Json::parse(request)))->call(); });
}

const char* test_ops_draw(Trial* trial, const char* profile, uint64_t index, std::byte* block) {
  return answer_with([&] {
    index_of_name("data", profile, {"uniform", "exact", "hard", "extreme", "overflow", "sharp"});
    trial->draw({profile_named(profile), index}, block);
    return nullptr;
  });
}

const char* test_ops_take_inputs(Trial* trial, const std::byte* block) {
  return answer_with([&] {
    trial->take_inputs(block);
    return nullptr;
  });
}

const char* test_ops_judge(Trial* trial, const std::byte* block) {
  return answer_with([&] { return trial->judge(block); });
}

const char* test_ops_sweep(const Trial* trial) {
  return answer_with([&] { return trial->sweep(); });
}

const char* test_ops_close(const Trial* trial) {
  return answer_with([&] {
    delete trial;
    return nullptr;
  });
}

const char* test_ops_draw_match(const char* request, float* values) {
  return answer_with([&] {
    draw_for_match(Json::parse(request), values);
    return nullptr;
  });
}

const char* test_ops_plan_rehearsals(const char* request) {
  return answer_with([&] { return rehearsal_plan(Json::parse(request)); });
}

const char* test_ops_judge_match(const char* request, const double* got, const double* expected,
                                 const float* deviations) {
  return answer_with([&] { return judge_match(Json::parse(request), got, expected, deviations); });
}

const char* test_ops_sweep_matches(const char* request) {
  return answer_with([&] { return sweep_of_matches(Json::parse(request)); });
}

const char* test_ops_serve(Interpreter interpreter) {
  worker_main([interpreter](const BackendSpec& spec, const BackendSettings& /*settings*/) {
    return open_python(spec, interpreter);
  });
}
}

}  // namespace test_ops::python
