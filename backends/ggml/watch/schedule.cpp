#include "backends/ggml/watch/schedule.hpp"

#include <utility>

namespace test_ops::watch {
namespace {

/// CUDA records a graph on its second run, and replays it on the third.
constexpr int64_t first_runs = 3;
constexpr int64_t runs_between_samples = 32;
constexpr uint64_t first_context = 256;
constexpr float outlier_factor = 2;
/// A server sees ever new shapes. What is forgotten is only judged again.
constexpr size_t most_remembered = 1 << 22;

bool has_experts(const Group& group) {
  return op_of(group.nodes[0]) == "MUL_MAT_ID";
}

/// The scheduler's copies of several layers' weights may lie at one address.
uint64_t key_of_experts(const Tensor* weights) {
  Hash hash;
  hash.add(name_of(weights));
  hash.add(reinterpret_cast<uintptr_t>(weights->data));
  return hash.value();
}

}  // namespace

void Schedule::note_context(int64_t length) {
  epoch_ = std::max<int>(epoch_, std::bit_width(length / first_context));
  if (seen_.size() < most_remembered) return;
  seen_.clear();
  peaks_.clear();
}

Turn Schedule::take_turn(uint64_t identity) {
  Seen& seen = seen_[identity];
  const int64_t run = seen.runs++;
  const bool has_grown = std::exchange(seen.epoch, epoch_) != epoch_;
  if (judges_all_) return {Depth::every_output, run == 0};
  if (run == 0 || has_grown) return {Depth::cover, run == 0};
  return {run < first_runs || run % runs_between_samples == 0 ? Depth::sample : Depth::none};
}

bool Schedule::awaits_experts(const Group& group) const {
  if (!has_experts(group)) return false;
  const Tensor* weights = group.nodes[0]->src[0];
  const auto used = used_experts_.find(key_of_experts(weights));
  return used == used_experts_.end() || std::ssize(used->second) < weights->ne[2];
}

std::vector<ExpertUse> Schedule::take_experts(const Group& group, const TensorBytes& bytes,
                                              bool only_new) {
  if (!has_experts(group) || (only_new && !awaits_experts(group))) return {};
  const Tensor* ids = group.nodes[0]->src[2];
  auto& used = used_experts_[key_of_experts(group.nodes[0]->src[0])];
  std::unordered_set<int64_t> taken;
  std::vector<ExpertUse> uses;
  int64_t index = 0;
  for (const int64_t expert : bytes.integers(ids)) {
    const bool is_new = expert >= 0 && used.insert(expert).second;
    if (only_new ? is_new : expert >= 0 && taken.insert(expert).second)
      uses.push_back({index % ids->ne[0], index / ids->ne[0]});
    ++index;
  }
  return uses;
}

bool Schedule::is_outlier(uint64_t signature, float peak) {
  float& record = peaks_[signature];
  return peak > outlier_factor * record && std::exchange(record, peak) > 0;
}

}  // namespace test_ops::watch
