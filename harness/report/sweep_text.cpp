#include <fmt/format.h>

#include <cmath>

#include "harness/report/text.hpp"
#include "harness/search/histogram.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

std::string quantile_line(std::string_view name, const Json& quantiles,
                          const std::vector<std::string>& keys) {
  std::string line = fmt::format("      {:<10}", name);
  for (const std::string& key : keys) {
    if (quantiles.contains(key))
      line += fmt::format("  {} {:.2e}", key, quantiles[key].get<double>());
  }
  return line + "\n";
}

std::string bar_chart(const Histogram& histogram) {
  const auto bar = [&](const std::string& label, int64_t count) {
    // Logarithmic, so that a tail of a few samples shows.
    const double length = 40 * std::log1p(count) / std::log1p(histogram.count());
    return fmt::format("      {:>19} {:>9} {}\n", label, count,
                       std::string(static_cast<size_t>(std::ceil(length)), '#'));
  };
  std::string text = histogram.zeros() > 0 ? bar("0", histogram.zeros()) : "";
  if (histogram.bins().empty()) return text;
  const int first = histogram.bins().begin()->first;
  const int last = histogram.bins().rbegin()->first;
  const int step = last - first < 400 ? 25 : 100 * ((last - first) / 1600 + 1);
  const auto edge = [](int bin) {
    return std::pow(10, static_cast<double>(bin) / Histogram::bins_per_decade);
  };
  for (int bin = static_cast<int>(std::floor(static_cast<double>(first) / step)) * step;
       bin <= last; bin += step) {
    text += bar(fmt::format("{:.1e} - {:.1e}", edge(bin), edge(bin + step)),
                histogram.count_in_bins(bin, bin + step));
  }
  return text;
}

std::string limit_lines(const Json& limit, int64_t samples) {
  const double nmse = limit.at("nmse");
  const int64_t over = limit.at("over");
  const double low = limit.at("interval").at(0);
  const double high = limit.at("interval").at(1);
  const double share = static_cast<double>(over) / static_cast<double>(samples);
  const auto percent = [](double part) {
    return fmt::format("{:.{}g}%", 100 * part, part < 0.99 ? 2 : 3);
  };
  std::string text = fmt::format("      over {:.1e}: {} of {} ({:.3g}%; 95% interval {} to {})\n",
                                 nmse, over, samples, 100 * share, percent(low), percent(high));
  if (over > 0)
    text +=
        fmt::format("      a fixed limit of {:.1e} fails about 1 run in {:.0f}", nmse, 1 / share);
  if (over == 0)
    text += fmt::format("      a fixed limit of {:.1e} fails at most 1 run in {:.0f}", nmse,
                        std::floor(1 / high));
  if (over < 10 && over < samples)
    text += over == 0 ? "; too few samples to tell any rarer rate"
                      : "; too few samples to tell the rate well";
  return text + "\n";
}

}  // namespace

std::string sweep_text(const Record& sweep) {
  std::string text =
      fmt::format("SWEEP {}\n      {}, {} failed", title_text(sweep),
                  counted(sweep.at("samples"), "sample"), sweep.at("failures").dump());
  for (const char* status : {"known", "unsupported", "skipped", "inconclusive"}) {
    if (sweep["counts"].at(status) > 0)
      text += fmt::format(", {} {}", sweep["counts"][status].dump(), status);
  }
  const Json& notes = sweep.at("notes");
  if (notes.contains("reason")) text += ": " + notes["reason"].get<std::string>();
  if (notes.contains("contract")) text += "; contract " + notes["contract"].get<std::string>();
  text += "\n";
  const Histogram nmse = Histogram::from_json(sweep["histograms"].at("nmse"));
  if (nmse.count() == 0) return text;
  text += quantile_line("NMSE", sweep["nmse"], {"p50", "p90", "p99", "p99.9", "p99.99", "max"});
  if (nmse.count() < 1000) text += "      too few samples to trust p99; draw 1000 or more\n";
  if (sweep.at("model").is_object())
    text += quantile_line("model mean", sweep["model"], {"p50", "p90", "p99", "max"});
  text += quantile_line("threshold", sweep.at("threshold"), {"min", "p50", "max"});
  text += fmt::format("      the closest sample used {:.3g}% of its threshold\n",
                      100 * sweep.at("closest").get<double>());
  text += bar_chart(nmse) + limit_lines(sweep.at("limit"), nmse.count());
  for (const Json& worst : sweep.at("worst_samples")) {
    text += fmt::format("      worst: sample {}, NMSE {:.6e}\n      replay: {}\n",
                        worst.at("sample").dump(), worst.at("nmse").get<double>(),
                        worst.at("replay").get<std::string>());
  }
  return text;
}

}  // namespace test_ops
