#include "backends/ggml/nodes/forms.hpp"

#include <algorithm>

#include "backends/ggml/nodes/composed.hpp"
#include "backends/ggml/nodes/opaque.hpp"

namespace test_ops::ggml {

const Forms& all_forms() {
  static const Forms forms = [] {
    Forms all;
    for (const auto of_family : {product_forms, reduction_forms, elementwise_forms, movement_forms,
                                 window_forms, scan_forms, training_forms, opaque_forms})
      std::ranges::copy(of_family(), std::back_inserter(all));
    return all;
  }();
  return forms;
}

const Form* form_of(const Operator& op) {
  const auto found = std::ranges::find(all_forms(), &op, [](const Form& form) { return &form.op; });
  return found == all_forms().end() ? nullptr : &*found;
}

Words attributes_in_order(const Operator& op, Words before, const Words& after) {
  for (const Attribute& attribute : op.attributes) {
    if (attribute.name != route_attribute)
      before.emplace_back(any_word()).attribute = attribute.name;
  }
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

}  // namespace test_ops::ggml
