#include <fmt/format.h>

#include <cmath>

#include "harness/report/text.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

std::string timing_text(const Record& timing) {
  std::string text =
      fmt::format("{:>10.2f} us +-{:4.1f}%  {:>7.1f} GB/s", timing["microseconds"].get<double>(),
                  100 * timing.value("spread", 0.0), timing.value("gb_per_s", 0.0));
  if (timing.contains("copy_gb_per_s")) {
    text += fmt::format(" ({:3.0f}% of copy)", 100 * timing.value("gb_per_s", 0.0) /
                                                   timing["copy_gb_per_s"].get<double>());
  }
  if (timing.value("flops", 0.0) > 0)
    text += fmt::format("  {:>9.1f} GFLOP/s", timing["flops"].get<double>() / 1e9);
  return text;
}

}  // namespace

std::string perf_table(const std::vector<Record>& timings) {
  std::vector<std::string> cases;
  std::map<std::string, std::vector<const Record*>> by_case;
  size_t width = 0;
  for (const Record& timing : timings) {
    auto& row = by_case[timing["case"]];
    if (row.empty()) cases.push_back(timing["case"]);
    row.push_back(&timing);
    width = std::max(width, timing["backend"].get<std::string>().size());
  }
  std::string text;
  // By op, the first backend and the other.
  std::map<std::array<std::string, 3>, std::pair<double, int>> log_ratios;
  for (const std::string& subject : cases) {
    const Record& first = *by_case[subject].front();
    text += fmt::format("{}  {} cache{}\n", subject, first.value("cache", "warm"),
                        first.value("launches", "") == "dependent" ? ", dependent launches" : "");
    for (const Record* timing : by_case[subject]) {
      const std::string backend = (*timing)["backend"];
      text += fmt::format("      {:<{}} {}", backend, width, timing_text(*timing));
      if (timing != &first) {
        const double ratio =
            (*timing)["microseconds"].get<double>() / first["microseconds"].get<double>();
        text += fmt::format("  {:.2f}x the time", ratio);
        auto& [sum, count] = log_ratios[{op_text(first), first["backend"], backend}];
        sum += std::log(ratio);
        ++count;
      }
      text += "  " + timing->value("path", "") + "\n";
    }
  }
  for (const auto& [key, total] : log_ratios) {
    text +=
        fmt::format("{}: {} is {:.2f}x as fast as {} (geometric mean of {})\n", key[0], key[1],
                    std::exp(total.first / total.second), key[2], counted(total.second, "case"));
  }
  return text;
}

}  // namespace test_ops
