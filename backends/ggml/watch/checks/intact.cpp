#include "backends/ggml/watch/checks/intact.hpp"

namespace test_ops::watch {
namespace {

size_t digest_of(const Tensor* tensor) {
  const std::vector<std::byte> bytes = read_ranges(tensor, extent_of(tensor));
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

void IntactCheck::before(const Group& group) {
  for (const Tensor* operand : group.operands()) {
    const auto made = digests_.find(storage_of(operand));
    if (made == digests_.end() || made->second == digest_of(made->first)) continue;
    Check check = run_.check_of(Check::Kind::overwrite, made->first, split_);
    check.result = Check::Result::fail;
    check.reason = "another node changed this result before '" +
                   std::string(name_of(group.nodes.back())) +
                   "' read it; suspect a stray write, or the allocator";
    run_.process.connection.report(check);
    digests_.erase(made);
  }
}

void IntactCheck::after(const Group& group) {
  for (const Tensor* node : group.nodes) {
    const Tensor* storage = storage_of(node);
    if ((storage == node || digests_.contains(storage)) && can_be_rewritten(storage))
      digests_[storage] = digest_of(storage);
  }
  for (const Tensor* updated : group.updated_operands()) digests_.erase(storage_of(updated));
}

}  // namespace test_ops::watch
