#include "backends/ggml/watch/checks/device_sums.hpp"

#include <cmath>

#include "backends/ggml/watch/checks/difference.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

std::vector<float> values_of(const Tensor* node, const Split& split) {
  if (elements_of(node) == 0 || !can_be_read_back(node)) return {};
  split.wait();
  return decoded(node, TensorBytes().packed(node, {}));
}

}  // namespace

bool DeviceSums::judges(const Split& split) const {
  const Nodes nodes = split.nodes();
  // The steps of the sum itself are single nodes without a name.
  return run_.is_checked() && !nodes.empty() && (nodes.size() > 1 || !name_of(nodes[0]).empty());
}

void DeviceSums::add_terms() {
  const size_t count = terms_.begin()->second.values.size();
  sum_.assign(count, 0);
  sum_of_sizes_.assign(count, 0);
  for (const auto& [member, term] : terms_) {
    holders_[member] = term.node;
    for (size_t i = 0; i < std::min(count, term.values.size()); ++i) {
      sum_[i] += term.values[i];
      sum_of_sizes_[i] += std::abs(term.values[i]);
    }
  }
  terms_.clear();
}

void DeviceSums::before(ggml::Queue* member, const Split& split) {
  if (!judges(split)) return;
  if (terms_.size() == members_) add_terms();
  const auto holder = holders_.extract(member);
  if (!holder) return;
  const std::vector<float> got = values_of(holder.mapped(), split);
  if (got.empty() || got.size() != sum_.size()) return;
  // Between GPUs, ggml may send the terms and add them in bf16.
  const double unit = split.is_on_host() ? 0x1p-24 : 0x1p-8;
  const double tolerance = 2 * static_cast<double>(members_) * unit;
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const bool is_near = std::abs(got[i] - sum_[i]) <= tolerance * sum_of_sizes_[i] + 1e-30;
    wrong += !is_near && std::isfinite(sum_of_sizes_[i]) ? 1 : 0;
  }
  Check check = run_.check_of(Check::Kind::sum, holder.mapped(), split);
  if (wrong > 0) {
    check.result = Check::Result::fail;
    check.reason = std::to_string(wrong) + " of " + std::to_string(got.size()) +
                   " outputs are not the sum of what the " + std::to_string(members_) +
                   " devices computed";
  }
  run_.process.connection.report(check);
}

void DeviceSums::after(ggml::Queue* member, const Split& split) {
  if (!judges(split)) return;
  const Tensor* node = split.nodes().back();
  // A member that has no share leaves its node out.
  const bool has_share = (node->flags & ggml::flag_compute) != 0;
  terms_[member] = {node,
                    has_share ? values_of(node, split) : std::vector<float>(elements_of(node))};
}

}  // namespace test_ops::watch
