#include "ops/case.hpp"

#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {

const std::vector<Case>& default_cases() {
  static const auto cases = []<typename... Ops>(const std::variant<Ops...>& /*any*/) {
    return std::vector<Case>{Ops{}...};
  }(Case{});
  return cases;
}

const std::vector<std::string>& op_names() {
  static const auto names = [] {
    std::vector<std::string> result;
    for (const Case& subject : default_cases()) result.emplace_back(op_name(subject));
    return result;
  }();
  return names;
}

const Case& default_case(std::string_view op) {
  return default_cases()[index_of_name("op", op, op_names())];
}

std::string_view op_name(const Case& subject) {
  return std::visit([]<Op T>(const T& /*op*/) { return T::name; }, subject);
}

std::array<Axis, 4> output_axes(const Case& subject) {
  return std::visit([]<Op T>(const T& /*op*/) { return T::axes; }, subject);
}

Fields fields_of(Case& subject) {
  return std::visit([](auto& op) { return op.fields(); }, subject);
}

double work_of(const Case& subject) {
  return std::visit([](const auto& op) { return op.work(); }, subject);
}

double flops_of(const Case& subject) {
  return std::visit([](const auto& op) { return op.flops(); }, subject);
}

Case inner_product_of(const Case& subject) {
  return std::visit(
      [](const auto& op) -> Case {
        if constexpr (requires { op.product(); }) {
          return op.product();
        } else {
          return op;
        }
      },
      subject);
}

Signature signature_of(const Case& subject) {
  Signature signature = std::visit([](const auto& op) { return op.signature(); }, subject);
  require(signature.bytes() <= max_case_bytes,
          "tensors of {} GiB are over the memory limit of {} GiB a case", signature.bytes() >> 30,
          max_case_bytes >> 30);
  return signature;
}

bool is_valid(const Case& subject) {
  try {
    signature_of(subject);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

std::string cannot_judge(const Case& subject, const Codecs& codecs) {
  const std::string variant =
      std::visit([](const auto& op) { return op.missing_variant(); }, subject);
  if (!variant.empty()) return "no reference for " + variant;
  for (const Storage& storage : signature_of(subject).storages) {
    const Type& type = storage.layout.type;
    if (!type.integer() && !codecs.has(type)) return "no codec for " + type.name;
  }
  return {};
}

void generate_inputs(const Case& subject, const Sample& sample) {
  std::visit([&](const auto& op) { op.generate(sample); }, subject);
}

}  // namespace test_ops
