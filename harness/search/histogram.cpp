#include "harness/search/histogram.hpp"

#include <algorithm>
#include <cmath>

namespace test_ops {

void Histogram::add(double value) {
  if (!std::isfinite(value)) return;
  min_ = count_++ == 0 ? value : std::min(min_, value);
  max_ = std::max(max_, value);
  ++(value > 0 ? bins_[static_cast<int>(std::floor(std::log10(value) * bins_per_decade))] : zeros_);
}

void Histogram::add(const Histogram& other) {
  if (other.count_ == 0) return;
  min_ = count_ == 0 ? other.min_ : std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  count_ += other.count_;
  zeros_ += other.zeros_;
  for (const auto& [bin, count] : other.bins_) bins_[bin] += count;
}

double Histogram::quantile(double share) const {
  int64_t left = static_cast<int64_t>(std::ceil(share * static_cast<double>(count_))) - zeros_;
  if (left <= 0) return min_;
  for (const auto& [bin, count] : bins_) {
    left -= count;
    if (left <= 0) return std::clamp(std::pow(10, (bin + 0.5) / bins_per_decade), min_, max_);
  }
  return max_;
}

int64_t Histogram::count_in_bins(int first, int end) const {
  int64_t count = 0;
  for (auto bin = bins_.lower_bound(first); bin != bins_.end() && bin->first < end; ++bin)
    count += bin->second;
  return count;
}

Json Histogram::to_json() const {
  return {{"count", count_}, {"zeros", zeros_}, {"min", min_}, {"max", max_}, {"bins", bins_}};
}

Histogram Histogram::from_json(const Json& json) {
  Histogram histogram;
  json.at("count").get_to(histogram.count_);
  json.at("zeros").get_to(histogram.zeros_);
  json.at("min").get_to(histogram.min_);
  json.at("max").get_to(histogram.max_);
  json.at("bins").get_to(histogram.bins_);
  return histogram;
}

}  // namespace test_ops
