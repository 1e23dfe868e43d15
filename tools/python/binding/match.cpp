#include "tools/python/binding/match.hpp"

#include <fmt/format.h>

#include <numeric>

#include "harness/search/distribution.hpp"
#include "ops/cases/lookalike.hpp"
#include "ops/near_miss.hpp"
#include "ops/plural.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/rehearsed/rehearsed_verdict.hpp"
#include "tools/python/binding/answers.hpp"

namespace test_ops::python {
namespace {

using Sizes = std::vector<int64_t>;

Stream stream_of(const Json& request, std::string_view purpose, uint16_t input) {
  const uint64_t key =
      stream_key(parse_seed(request.at("seed").get<std::string>()),
                 fmt::format("{} {}", purpose, request.at("data").get<std::string>()));
  return {key, request.at("sample"), input};
}

/// In the array's own order, outermost first.
Sizes indices_of(int64_t index, const Sizes& shape) {
  Sizes indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    indices[axis] = index % shape[axis];
  return indices;
}

/// As a slice, such as "[:, 63]"; empty if they span every axis.
std::string slice_holding(const Sizes& wrong, const Sizes& shape) {
  Sizes lowest = shape;
  Sizes highest(shape.size(), -1);
  for (const int64_t index : wrong) {
    const Sizes at = indices_of(index, shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      lowest[axis] = std::min(lowest[axis], at[axis]);
      highest[axis] = std::max(highest[axis], at[axis]);
    }
  }
  std::vector<std::string> ranges;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t count = highest[axis] - lowest[axis] + 1;
    // A few scattered outputs lie in some range by chance.
    const bool is_narrow =
        count < shape[axis] && (count == 1 || (2 * count <= shape[axis] && wrong.size() > 16));
    ranges.push_back(!is_narrow   ? ":"
                     : count == 1 ? std::to_string(lowest[axis])
                                  : fmt::format("{}:{}", lowest[axis], highest[axis] + 1));
  }
  const bool is_all = std::ranges::count(ranges, ":") == std::ssize(ranges);
  return is_all ? "" : fmt::format("[{}]", fmt::join(ranges, ", "));
}

void explain(const Json& form, const RehearsedOutput& output, std::span<const double> got,
             const RehearsedVerdict& found, Record& record) {
  const Verdict& verdict = found.verdict;
  const Sizes shape = form.at("shape");
  Sizes wrong;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    if (verdict.excess[i] > 1) wrong.push_back(i);
  }
  std::vector<std::string> parts;
  if (verdict.result == Verdict::Result::non_finite) {
    parts.emplace_back("a NaN or an infinity where the reference has another value");
  } else if (output.format.epsilon > 0 && verdict.nmse > verdict.threshold) {
    parts.push_back(fmt::format("NMSE {:.1e} > {:.1e}", verdict.nmse, verdict.threshold));
  }
  if (!found.shared_error.empty()) parts.push_back(found.shared_error);
  if (!wrong.empty())
    parts.push_back(fmt::format("{} of {} wrong", wrong.size(), counted(got.size(), "output")));
  if (const std::string slice = wrong.size() > 1 ? slice_holding(wrong, shape) : ""; !slice.empty())
    parts.back() += ", all in " + slice;
  record["kind"] = verdict.result == Verdict::Result::mismatch ? "mismatch" : "non-finite";
  record["reason"] =
      fmt::format("{}: {}", form.at("name").get<std::string>(), fmt::join(parts, "; "));
  const auto shown = wrong.begin() + std::min<int64_t>(3, std::ssize(wrong));
  std::ranges::partial_sort(wrong, shown, {},
                            [&](int64_t i) { return std::pair(-verdict.excess[i], i); });
  for (const int64_t index : std::span(wrong.begin(), shown)) {
    record["outputs"].push_back(fmt::format("[{}]  got {:.10g}  expected {:.10g} ± {:.2g}",
                                            fmt::join(indices_of(index, shape), ", "), got[index],
                                            output.expected[index], verdict.limits[index]));
  }
}

/// Higher is worse: a pass, no verdict, a failure. Of two alike, the one nearer to its threshold.
std::pair<int, double> rank_of(const Verdict& verdict) {
  if (verdict.failed()) return {2, 0};
  return {verdict.result == Verdict::Result::pass ? 0 : 1,
          verdict.threshold > 0 ? verdict.nmse / verdict.threshold : 0};
}

void add_verdict(const Json& request, const double* got, const double* expected,
                 const float* deviations, Record& record) {
  const size_t total = request.at("elements");
  std::pair<int, double> worst(-1, 0);
  double resolution = 0;
  size_t unlimited = 0;
  size_t first = 0;
  for (const Json& form : request.at("outputs")) {
    const Sizes shape = form.at("shape");
    const size_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    if (count == 0) continue;
    RehearsedOutput output{
        {expected + first, count},
        {},
        shape.empty() ? 1 : shape.back(),
        {form.at("epsilon"), form.at("smallest_normal"), form.at("largest"), form.at("is_index")},
        request.at("unseen_bias")};
    for (size_t run = 0; run < request.at("rehearsals"); ++run)
      output.deviations.emplace_back(deviations + run * total + first, count);
    const std::span own(got + std::exchange(first, first + count), count);
    const RehearsedVerdict found = judge_rehearsed(output, own);
    const Verdict& verdict = found.verdict;
    resolution = std::max(resolution, found.resolution);
    unlimited += verdict.unlimited;
    if (!(rank_of(verdict) > worst)) continue;
    worst = rank_of(verdict);
    record["nmse"] = std::isfinite(verdict.nmse) ? Json(verdict.nmse) : Json();
    record["threshold"] = verdict.threshold;
    if (verdict.failed()) {
      record["status"] = status_name(Status::fail);
      return explain(form, output, own, found, record);
    }
    if (verdict.result == Verdict::Result::pass) continue;
    record["status"] = status_name(Status::inconclusive);
    record["reason"] = form.at("name").get<std::string>() +
                       (2 * verdict.unlimited > std::ssize(own)
                            ? ": most outputs are undefined, or have no finite limit"
                            : ": an all-zero output would pass too");
  }
  record["resolution"] = resolution;
  if (unlimited > 0)
    record["judged_share"] = 1 - static_cast<double>(unlimited) / static_cast<double>(total);
}

}  // namespace

void draw_for_match(const Json& request, float* values) {
  const std::string profile = request.at("data");
  index_of_name("data", profile, {"given", "uniform", "exact", "hard"});
  Stream stream = stream_of(request, "input", request.at("input"));
  draw_lookalike({request.at("length"), request.at("size"), request.at("lowest"),
                  request.at("highest"), request.at("largest"), request.at("allows_ties")},
                 profile_named(profile), stream, {values, request.at("elements").get<size_t>()});
}

Json rehearsal_plan(const Json& request) {
  index_of_name("data", request.at("data").get<std::string>(),
                {"given", "uniform", "exact", "hard"});
  return {{"seed", stream_of(request, "rehearsals", 0).word()},
          {"shifted", shifted_rehearsals},
          {"most", rounded_rehearsals + 2}};
}

Json judge_match(const Json& request, const double* got, const double* expected,
                 const float* deviations) {
  const std::string seed = seed_text(parse_seed(request.at("seed").get<std::string>()));
  const std::string data = request.at("data");
  Record record = {{"type", "result"},
                   {"backend", "python:" + request.at("kernel").get<std::string>()},
                   {"op", request.at("reference")},
                   {"case", request.at("case")},
                   {"data", data},
                   {"sample", request.at("sample")},
                   {"status", status_name(Status::pass)},
                   {"nmse", nullptr},
                   {"threshold", nullptr},
                   {"contract", "rehearsed"},
                   {"reason", ""},
                   {"replay", fmt::format("the same call, with seed={}, data='{}', sample={}", seed,
                                          data, request.at("sample").dump())}};
  if (request.contains("fault")) {
    record.update(request["fault"]);
    record["status"] = status_name(Status::fail);
  } else {
    add_verdict(request, got, expected, deviations, record);
  }
  return result_answer(record);
}

Json sweep_of_matches(const Json& request) {
  Distribution distribution(request.at("limit").get<double>());
  Record sweep = {{"type", "sweep"}};
  for (const Record& record : request.at("records")) {
    for (const char* key : {"backend", "op", "case", "data"}) sweep[key] = record.at(key);
    const auto number = [&](const char* key) {
      return record.at(key).is_number() ? record[key].get<double>() : NAN;
    };
    distribution.add({.status = status_named(record.at("status").get<std::string>()),
                      .nmse = number("nmse"),
                      .threshold = number("threshold")},
                     [&] { return record; });
  }
  distribution.write_to(sweep);
  return sweep_answer(sweep);
}

}  // namespace test_ops::python
