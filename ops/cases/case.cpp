#include "ops/cases/case.hpp"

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

int64_t bytes_moved(const Case& subject) {
  const Signature signature = signature_of(subject);
  const auto size = [](const View& view) { return view.layout.type.bytes(view.layout.elements()); };
  int64_t bytes = size(signature.output);
  for (const auto& view : signature.inputs) bytes += view ? size(*view) : 0;
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.unread_bytes(); }) bytes -= op.unread_bytes();
      },
      subject);
  return bytes;
}

int64_t scratch_bytes(const Case& subject) {
  // Most hold a tile of an input a few times over.
  int64_t bytes = std::min<int64_t>(16 * signature_of(subject).bytes(), 256 << 20);
  std::visit(
      [&](const auto& op) {
        if constexpr (requires { op.scratch_bytes(); }) bytes = op.scratch_bytes();
      },
      subject);
  return bytes;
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

std::string missing_variant(const Case& subject) {
  return std::visit([](const auto& op) { return op.missing_variant(); }, subject);
}

std::string cannot_judge(const Case& subject, const Codecs& codecs) {
  const std::string variant = missing_variant(subject);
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
