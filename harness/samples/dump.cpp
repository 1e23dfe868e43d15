#include "harness/samples/dump.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "harness/files.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

/// NumPy lists the outermost dimension first.
template <typename Value>
void write_npy(const std::string& path, std::string_view dtype, const Shape& shape,
               const std::vector<Value>& values) {
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}, {}, {})}}", dtype,
                  shape[3], shape[2], shape[1], shape[0]);
  constexpr size_t header_size = 192 - 10;
  header.resize(header_size, ' ');
  header.back() = '\n';
  write_file(path, {std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header_size) + '\0',
                    header,
                    {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)}});
}

void write_input(const std::string& stem, const Tensor& tensor, const Codecs& codecs) {
  const int64_t length = tensor.shape[0];
  if (tensor.type.quantized() || tensor.type.integer()) {
    const int64_t row_bytes = tensor.type.bytes(length);
    std::vector<std::byte> bytes(row_bytes * tensor.rows());
    for (int64_t row = 0; row < tensor.rows(); ++row)
      std::copy_n(tensor.row(row), row_bytes, &bytes[row * row_bytes]);
    if (tensor.type.integer())
      return write_npy(stem + ".npy", fmt::format("<i{}", tensor.type.block_bytes), tensor.shape,
                       bytes);
    write_npy(stem + ".packed.npy", "|u1",
              {row_bytes, tensor.shape[1], tensor.shape[2], tensor.shape[3]}, bytes);
  }
  std::vector<float> values(tensor.elements());
  for (int64_t row = 0; row < tensor.rows(); ++row)
    codecs.read_row(tensor, row, std::span(values).subspan(row * length, length));
  write_npy(stem + ".npy", "<f4", tensor.shape, values);
}

/// A file name for each input, which no other file of a dump has.
std::vector<std::string> roles_of(const Case& subject) {
  const Graph graph = graph_of(subject);
  std::vector<std::string> roles;
  // Two operands of a product or of attention may lie in one storage.
  const Operator* op = subject.op().own_operator;
  if (op != nullptr && op->has(Trait::needs_stored_operands)) {
    for (const OperandSchema& operand : op->operands) roles.emplace_back(operand.name);
  }
  for (size_t i = roles.size(); i < graph.inputs.size(); ++i) {
    std::string name = graph.inputs[i] ? graph.storages[graph.inputs[i]->storage].name : "";
    std::ranges::replace_if(
        name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    const bool taken = std::ranges::count(roles, name) > 0 || name.starts_with("reference");
    roles.push_back(taken ? fmt::format("{}-{}", name, i) : name);
  }
  return roles;
}

/// Each output but the first has its number between the two parts of the name.
void write_outputs(const std::string& stem, const std::string& ending,
                   const std::vector<Tensor>& outputs, const Values& values) {
  auto next = values.begin();
  for (size_t i = 0; i < outputs.size(); next += outputs[i++].elements()) {
    write_npy(fmt::format("{}{}{}", stem, i == 0 ? "" : std::to_string(i), ending), "<f8",
              outputs[i].shape, Values(next, next + outputs[i].elements()));
  }
}

}  // namespace

std::string dump_inputs(const std::string& root, const Case& subject, const Sample& sample,
                        uint64_t digest, const Values& expected) {
  std::string folder = fmt::format("{}/{}-{}-{:016x}", root, op_name(subject),
                                   profile_name(sample.draw.profile), digest);
  std::error_code reported_by_the_writes;
  std::filesystem::create_directories(folder, reported_by_the_writes);
  // Otherwise a file past `ulimit -f` would kill the worker, and its backend would be blamed.
  std::signal(SIGXFSZ, SIG_IGN);
  write_file(folder + "/case.txt", {case_text(subject), "\n"});
  const std::vector<std::string> roles = roles_of(subject);
  for (size_t i = 0; i < sample.operands.inputs.size(); ++i) {
    if (sample.input(i).data == nullptr) continue;
    write_input(fmt::format("{}/{}", folder, roles[i]), sample.input(i), sample.codecs);
  }
  write_outputs(folder + "/reference", ".npy", sample.operands.outputs, expected);
  return folder;
}

void dump_output(const std::string& folder, const std::string& backend,
                 const std::vector<Tensor>& outputs, const Values& got) {
  std::string name = backend;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  write_outputs(folder + "/output", "." + name + ".npy", outputs, got);
}

}  // namespace test_ops
