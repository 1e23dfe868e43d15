#include "backends/ggml/peer/preload/case_graph.hpp"

#include <algorithm>

#include "backends/ggml/peer/preload/answer.hpp"
#include "backends/ggml/watch/nodes.hpp"

namespace test_ops::ggml::peer {

CaseGraph::CaseGraph(const Context* context, const std::vector<Tensor*>& roots) {
  const watch::ProgramGgml& ggml = watch::program_ggml();
  std::vector<Tensor*> unread;
  for (Tensor* tensor = ggml.get_first_tensor(context); tensor != nullptr;
       tensor = ggml.get_next_tensor(context, tensor)) {
    in_context_.insert(tensor);
    for (Tensor* source : tensor->src) std::erase(unread, source);
    if (tensor->op != 0) unread.push_back(tensor);
  }
  for (Tensor* root : roots) add(root);
  // The program does not say which is its result. That is made last, as a rule.
  for (auto root = unread.rbegin(); root != unread.rend(); ++root) {
    const int index = add(*root);
    seen[index].visible = true;
  }
}

int CaseGraph::add(Tensor* tensor) {
  if (const auto known = indices_.find(tensor); known != indices_.end()) return known->second;
  SeenTensor own = see_tensor(*tensor, watch::op_of(tensor), watch::type_of(tensor));
  for (size_t i = 0; i < own.sources.size(); ++i) {
    if (tensor->src[i] != nullptr && tensor->src[i] != tensor) own.sources[i] = add(tensor->src[i]);
  }
  own.op_number = tensor->op;
  own.visible = (tensor->flags & flag_output) != 0;
  own.is_weight = !in_context_.contains(tensor);
  own.owner = tensor->view_src != nullptr ? add(tensor->view_src) : static_cast<int>(seen.size());
  own.owner_offset = static_cast<int64_t>(tensor->view_offs);
  if (tensor->op == 0 && tensor->view_src != nullptr) {
    own.op = {"VIEW"};
    own.sources[0] = own.owner;
  }
  if (tensor->op == 0 ? tensor->view_src != nullptr : watch::is_view(tensor)) {
    own.role = SeenTensor::Role::view;
    own.offset = own.owner_offset - seen[own.sources[0]].owner_offset;
  } else if (tensor->op != 0) {
    own.role = SeenTensor::Role::node;
  }
  tensors.push_back(tensor);
  seen.push_back(own);
  return indices_[tensor] = static_cast<int>(seen.size()) - 1;
}

}  // namespace test_ops::ggml::peer
