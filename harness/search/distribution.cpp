#include "harness/search/distribution.hpp"

#include <boost/math/distributions/binomial.hpp>
#include <numeric>

namespace test_ops {
namespace {

constexpr size_t samples_kept = 3;

/// A quantile is given only where ten samples lie beyond it; p50 and p99 always are.
Json quantiles(const Histogram& histogram) {
  constexpr std::array<std::pair<const char*, double>, 5> wanted = {
      {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"p99.99", 0.9999}}};
  Json result = {{"min", histogram.min()}};
  for (const auto& [name, share] : wanted) {
    const bool supported = static_cast<double>(histogram.count()) * (1 - share) >= 9.999;
    if (supported || share <= 0.99) result[name] = histogram.quantile(share);
  }
  result["max"] = histogram.max();
  return result;
}

/// The exact (Clopper-Pearson) 95% interval.
Json share_interval(int64_t hits, int64_t trials) {
  if (trials == 0) return {0.0, 1.0};
  using Binomial = boost::math::binomial_distribution<double>;
  const auto n = static_cast<double>(trials);
  const auto k = static_cast<double>(hits);
  return {Binomial::find_lower_bound_on_p(n, k, 0.025),
          Binomial::find_upper_bound_on_p(n, k, 0.025)};
}

}  // namespace

void Distribution::add(const Outcome& outcome, const std::function<Record()>& describe) {
  ++counts_[static_cast<size_t>(outcome.status)];
  seconds_ += outcome.seconds;
  nmse_.add(outcome.nmse);
  threshold_.add(outcome.threshold);
  if (outcome.typical > 0) typical_.add(outcome.typical);
  over_limit_ += outcome.nmse > limit_;
  if (outcome.threshold > 0 && outcome.nmse / outcome.threshold > closest_)
    closest_ = outcome.nmse / outcome.threshold;
  if (outcome.status == Status::unsupported || outcome.status == Status::skipped)
    note("reason", outcome.reason);
  if (!outcome.contract.empty() && !notes_.contains("contract"))
    notes_["contract"] = outcome.contract;
  for (const char* key :
       {"lenient", "tolerances", "borrowed_decoder", "known", "expected_to_fail", "may_pass"}) {
    if (outcome.extra.contains(key)) note(key, outcome.extra[key]);
  }
  if (is_failure(outcome.status) && failed_.size() < samples_kept) failed_.push_back(describe());
  if (std::isfinite(outcome.nmse) &&
      (worst_.size() < samples_kept || outcome.nmse > worst_.back()["nmse"].get<double>())) {
    const Record result = describe();
    worst_.push_back({{"sample", result["sample"]},
                      {"nmse", result["nmse"]},
                      {"threshold", result["threshold"]},
                      {"replay", result["replay"]}});
    keep_extremes();
  }
}

void Distribution::note(const std::string& key, const Json& value) {
  if (!notes_.contains(key)) notes_[key] = value;
}

void Distribution::keep_extremes() {
  std::ranges::sort(worst_, {}, [](const Record& one) {
    return std::pair(-one["nmse"].get<double>(), one["sample"].get<uint64_t>());
  });
  std::ranges::sort(failed_, {}, [](const Record& one) { return one["sample"].get<uint64_t>(); });
  worst_.resize(std::min(worst_.size(), samples_kept));
  failed_.resize(std::min(failed_.size(), samples_kept));
}

void Distribution::add(const Distribution& other) {
  over_limit_ += other.over_limit_;
  seconds_ += other.seconds_;
  for (size_t i = 0; i < counts_.size(); ++i) counts_[i] += other.counts_[i];
  nmse_.add(other.nmse_);
  threshold_.add(other.threshold_);
  typical_.add(other.typical_);
  closest_ = std::max(closest_, other.closest_);
  worst_.insert(worst_.end(), other.worst_.begin(), other.worst_.end());
  failed_.insert(failed_.end(), other.failed_.begin(), other.failed_.end());
  keep_extremes();
  for (const auto& [key, value] : other.notes_.items()) note(key, value);
}

int64_t Distribution::failures() const {
  int64_t total = 0;
  for (size_t i = 0; i < counts_.size(); ++i)
    total += is_failure(static_cast<Status>(i)) ? counts_[i] : 0;
  return total;
}

void Distribution::write_to(Record& sweep) const {
  sweep["samples"] = std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
  sweep["failures"] = failures();
  for (size_t i = 0; i < counts_.size(); ++i)
    sweep["counts"][status_name(static_cast<Status>(i))] = counts_[i];
  sweep["nmse"] = quantiles(nmse_);
  sweep["threshold"] = quantiles(threshold_);
  sweep["model"] = typical_.count() > 0 ? quantiles(typical_) : Json();
  sweep["closest"] = closest_;
  sweep["seconds"] = seconds_;
  sweep["limit"] = {{"nmse", limit_},
                    {"over", over_limit_},
                    {"interval", share_interval(over_limit_, nmse_.count())}};
  sweep["failure_interval"] = share_interval(failures(), sweep["samples"]);
  sweep["worst"] = worst_.empty() ? Json() : worst_[0];
  sweep["worst_samples"] = worst_;
  sweep["failed"] = failed_;
  sweep["notes"] = notes_;
  sweep["histograms"] = {{"nmse", nmse_.to_json()},
                         {"threshold", threshold_.to_json()},
                         {"model", typical_.to_json()}};
}

Distribution Distribution::from_record(const Record& sweep) {
  Distribution result(sweep.at("limit").at("nmse").get<double>());
  result.over_limit_ = sweep.at("limit").at("over");
  for (size_t i = 0; i < result.counts_.size(); ++i)
    result.counts_[i] = sweep.at("counts").at(status_name(static_cast<Status>(i)));
  result.nmse_ = Histogram::from_json(sweep.at("histograms").at("nmse"));
  result.threshold_ = Histogram::from_json(sweep.at("histograms").at("threshold"));
  result.typical_ = Histogram::from_json(sweep.at("histograms").at("model"));
  result.closest_ = sweep.at("closest");
  result.seconds_ = sweep.value("seconds", 0.0);
  sweep.at("worst_samples").get_to(result.worst_);
  sweep.at("failed").get_to(result.failed_);
  result.notes_ = sweep.at("notes");
  return result;
}

}  // namespace test_ops
