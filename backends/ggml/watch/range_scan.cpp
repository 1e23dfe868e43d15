#include "backends/ggml/watch/range_scan.hpp"

#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {

std::optional<std::pair<int64_t, int64_t>> RangeScan::first_non_finite(const Group& group,
                                                                       const TensorBytes& bytes) {
  const Tensor* node = group.nodes.back();
  if (!can_be_read_back(node)) return std::nullopt;
  // Its result is a whole cache, so the rows that it writes are scanned in its place.
  if (op_of(node) == "SET_ROWS") {
    constexpr float f16_overflows = 65520;
    const bool overflows =
        group.nodes.size() == 1 && std::string_view(type_of(node).type_name) == "f16" &&
        can_be_read_back(node->src[0]) && bytes.scan(node->src[0]).largest >= f16_overflows;
    return overflows ? std::optional(std::pair<int64_t, int64_t>()) : std::nullopt;
  }
  const Scan found = bytes.scan(node);
  if (run_.process.schedule.is_outlier(group.signature(), found.largest))
    outlier_rows_[node] = found.row_of_largest;
  // Some names come twice in a layer.
  float& peak = run_.process.peaks[std::hash<std::string_view>()(name_of(node)) + node->op];
  if (found.largest > peak) {
    peak = found.largest;
    risen_.push_back({name_of(node), op_of(node), layer_of(node, run_.nodes()), peak});
  }
  return found.non_finite;
}

std::optional<std::pair<int64_t, int64_t>> RangeScan::unusual_in(const Group& group,
                                                                 const TensorBytes& bytes) {
  const auto non_finite = first_non_finite(group, bytes);
  if (non_finite && run_.process.non_finite.insert(group.signature()).second) return non_finite;
  if (outlier_rows_.empty()) return std::nullopt;
  // Its operands count too: a kernel that saturates has no large result.
  std::vector<const Tensor*> tensors = {group.nodes.back()};
  for (const Tensor* operand : group.operands()) tensors.push_back(origin_of(operand));
  for (const Tensor* tensor : tensors) {
    if (outlier_rows_.contains(tensor)) return std::pair(outlier_rows_.at(tensor), 0);
  }
  return std::nullopt;
}

void RangeScan::scan_outputs(const Split& split) const {
  Process& process = run_.process;
  if (process.nan_was_sought.contains(run_.shape())) return;
  for (const Tensor* node : split.nodes()) {
    const bool is_output = (node->flags & ggml::flag_output) != 0 || node == run_.nodes().back();
    if (!is_output || elements_of(node) == 0 || op_of(node) == "SET_ROWS" ||
        !can_be_read_back(node))
      continue;
    split.wait();
    if (!TensorBytes().scan(node).has_nan) continue;
    process.nan_was_sought[run_.shape()] = false;
    Check check = run_.check_of(Check::Kind::seen, node, split);
    check.result = Check::Result::not_judged;
    check.reason = unplaced_nan + std::to_string(check.location.graph) +
                   ", which ran unjudged, and reached '" + std::string(name_of(node)) + "'";
    process.connection.report(check);
    return;
  }
}

}  // namespace test_ops::watch
