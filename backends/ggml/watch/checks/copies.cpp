#include "backends/ggml/watch/checks/copies.hpp"

#include "backends/ggml/watch/checks/difference.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

/// Weights stay as they are, and may be too many to keep.
bool is_constant(const Tensor* source) {
  return is_weights(source) && is_on_host(source);
}

/// The scheduler itself reads all of a source, even from a tensor-parallel device.
std::vector<std::byte> read_as_scheduler(const Tensor* tensor, const Ranges& ranges) {
  if (tensor->buffer == nullptr || !is_tensor_parallel(device_of(tensor)))
    return read_ranges(tensor, ranges);
  std::vector<std::byte> all(program_ggml().nbytes(tensor));
  program_ggml().backend_tensor_get(tensor, all.data(), 0, all.size());
  return all;
}

/// Of weights with experts, only those in use are copied.
Ranges copied_ranges(const Tensor* copy, const Tensor* reader) {
  if (op_of(reader) != "MUL_MAT_ID" || reader->src[0] != copy) return extent_of(copy);
  const std::vector<int64_t> ids = TensorBytes().integers(reader->src[2]);
  Ranges experts;
  for (const int64_t expert : std::set(ids.begin(), ids.end())) {
    if (expert >= 0 && expert < copy->ne[2]) experts.push_back({expert * copy->nb[2], copy->nb[2]});
  }
  return experts;
}

}  // namespace

Copies::Copies(const GraphRun& run) : run_(run) {
  if (!run.is_checked() || run.built().empty()) return;
  std::unordered_map<const Tensor*, const BuiltNode*> built;
  for (const BuiltNode& one : run.built()) built[one.node] = &one;
  std::unordered_map<const Tensor*, size_t> written;
  for (const size_t index : computing_nodes(run.nodes())) {
    const Tensor* node = run.nodes()[index];
    for (size_t i = 0; built.contains(node) && i < std::size(node->src); ++i) {
      const Tensor* source = built[node]->sources[i];
      if (source == nullptr || source == node->src[i] || is_destination(node, i)) continue;
      if (elements_of(source) > 0)
        pending_.try_emplace(node->src[i], Copy{source, written[storage_of(source)]});
    }
    written[storage_of(node)] = index + 1;
  }
  keep_sources(0, nullptr);
}

void Copies::keep_sources(size_t done, const Split* split) {
  for (auto entry = pending_.begin(); entry != pending_.end();) {
    Copy& copy = entry->second;
    try {
      if (copy.ready <= done && !copy.expected && !is_constant(copy.source)) {
        if (split != nullptr) split->wait();
        copy.expected = read_as_scheduler(copy.source, extent_of(copy.source));
      }
      ++entry;
    } catch (const Unreadable&) {
      // Such weights are judged through the products that use them.
      entry = pending_.erase(entry);
    }
  }
}

void Copies::after(const Split& split) {
  if (const auto start = run_.start_of(split.nodes()))
    keep_sources(*start + split.nodes().size(), &split);
}

void Copies::before(const Group& group, const Split& split) {
  for (const Tensor* reader : group.nodes) {
    for (const Tensor* source : reader->src) {
      if (const auto entry = pending_.extract(source)) judge(source, entry.mapped(), reader, split);
    }
  }
}

void Copies::judge(const Tensor* copy, const Copy& entry, const Tensor* reader,
                   const Split& split) const {
  Check check = run_.check_of(Check::Kind::copy, reader, split);
  check.node = name_of(entry.source);
  try {
    const bool constant = is_constant(entry.source);
    if (!constant && !entry.expected) return;
    if (constant && is_tensor_parallel(device_of(copy))) throw Unreadable("its weights are split");
    for (const Range& range : constant ? copied_ranges(copy, reader) : extent_of(copy)) {
      const Bytes expected =
          constant ? Bytes(static_cast<std::byte*>(entry.source->data) + range.offset, range.size)
                   : Bytes(*entry.expected);
      const std::string wrong =
          differing_bytes(read_as_scheduler(copy, {range}), expected, range.offset);
      if (wrong.empty()) continue;
      check.result = Check::Result::fail;
      check.reason = "the scheduler's copy to this device differs from its source in " + wrong;
      break;
    }
  } catch (const Unreadable& reason) {
    check.result = Check::Result::not_judged;
    check.reason = reason.what();
  }
  run_.process.connection.report(check);
}

Check check_upload(const Tensor* tensor, std::span<const std::byte> bytes, size_t offset) {
  const ProgramGgml& ggml = program_ggml();
  Check check{.kind = Check::Kind::copy, .node = name_of(tensor), .op = op_of(tensor)};
  check.location.layer = layer_in_name(tensor);
  check.location.device = {ggml.backend_dev_name(device_of(tensor))};
  check.location.server = server_of(device_of(tensor));
  constexpr size_t step = 16 << 20;
  for (size_t done = 0; done < bytes.size() && check.reason.empty(); done += step) {
    const Bytes expected = bytes.subspan(done, std::min(step, bytes.size() - done));
    const std::string wrong = differing_bytes(
        read_ranges(tensor, {{offset + done, expected.size()}}), expected, offset + done);
    if (wrong.empty()) continue;
    check.result = Check::Result::fail;
    check.reason = "what the device holds differs from what the program set in " + wrong;
  }
  return check;
}

}  // namespace test_ops::watch
