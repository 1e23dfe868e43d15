#include "backends/plugin/plugin_parameters.hpp"

#include <algorithm>

#include "ops/product/mul_mat.hpp"

namespace test_ops {

PluginOps::PluginOps(std::string_view list) {
  for (const std::string_view item : split_list(list)) {
    const size_t open = std::min(item.find('('), item.size());
    std::vector<std::string>& asked = requests_[names_.emplace_back(trimmed(item.substr(0, open)))];
    if (open == item.size()) continue;
    require(item.ends_with(')'), "'{}' in the plugin's ops has no closing parenthesis", item);
    for (const std::string_view name : split_list(item.substr(open + 1, item.size() - open - 2)))
      asked.emplace_back(name);
  }
}

bool PluginOps::is_given(const Case& subject, const Field& field) const {
  const auto asked = requests_.find(op_name(subject));
  return !field.on_request ||
         (asked != requests_.end() && std::ranges::count(asked->second, field.name) > 0);
}

Fields PluginOps::fields(Case& subject) const {
  Fields all = fields_of(subject);
  std::erase_if(all, [&](const Field& field) { return !is_given(subject, field); });
  return all;
}

std::string PluginOps::refusal(Case subject) const {
  if (!requests_.contains(op_name(subject))) return "the plugin does not list this op";
  if (const auto* product = subject.get<MulMat>(); product != nullptr && product->o > 1)
    return "with o above 1 the case is a sum of products, and a plugin is given one product";
  if (subject.gradient) return "a plugin is given no gradients";
  Case usual(subject.op());
  const Fields defaults = fields_of(usual);
  const Fields own = fields_of(subject);
  for (size_t i = 0; i < own.size(); ++i) {
    if (!is_given(subject, own[i]) && own[i].text() != defaults[i].text())
      return fmt::format("the plugin does not ask for {0}; list its op as {1}({0})", own[i].name,
                         op_name(subject));
  }
  return {};
}

}  // namespace test_ops
