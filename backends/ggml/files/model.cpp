#include "backends/ggml/files/model.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

std::shared_ptr<void> map_file(const std::string& path, size_t bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* memory = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  close(descriptor);
  require(memory != MAP_FAILED, "cannot map '{}': {}", path, std::strerror(cause));
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

template <typename Number>
std::optional<Number> positive_entry(const std::map<std::string, Number>& entries,
                                     std::string_view key_ending) {
  for (const auto& [key, value] : entries) {
    if (key.ends_with(key_ending) && value > 0) return value;
  }
  return std::nullopt;
}

/// Norms, biases and convolutions are not multiplied as matrices.
bool is_matrix(const std::string& name, const Layout& layout) {
  return name.ends_with("weight") && layout.shape[1] > 1 && layout.shape[3] == 1 &&
         !layout.type.integer() && name.find("norm") == std::string::npos &&
         name.find("conv") == std::string::npos;
}

}  // namespace

Model::Model(const std::string& ggml_dir, const std::string& path) : ggml_(ggml_dir) {
  read_part(path);
  const int64_t parts = number("split.count").value_or(1);
  if (parts <= 1) return;
  const auto ending = [&](int64_t part) {
    return fmt::format("-{:05}-of-{:05}.gguf", part + 1, parts);
  };
  const int64_t given = number("split.no").value_or(0);
  require(path.ends_with(ending(given)), "'{}' is one of {} parts, so its name must end in {}",
          path, parts, ending(given));
  const std::string stem = path.substr(0, path.size() - ending(given).size());
  weights_.clear();
  for (int64_t part = 0; part < parts; ++part) read_part(stem + ending(part));
}

void Model::read_part(const std::string& path) {
  std::error_code error;
  const size_t bytes = std::filesystem::file_size(path, error);
  require(!error, "cannot read the model '{}': {}", path, error.message());
  Context* tensors = nullptr;
  const size_t log_before = Library::log().size();
  const std::unique_ptr<Gguf, void (*)(Gguf*)> file(
      ggml_.gguf_init_from_file(path.c_str(), {true, &tensors}), ggml_.gguf_free);
  const std::string complaint = Library::log().substr(log_before);
  require(file != nullptr, "'{}' is malformed, cut off, or no GGUF file that this ggml reads: {}",
          path, complaint.substr(0, complaint.find('\n')));
  const Library::ContextPointer owned(tensors, ggml_.free);
  read_numbers(file.get());
  const auto* start =
      static_cast<const std::byte*>(mappings_.emplace_back(map_file(path, bytes)).get());
  int64_t index = 0;
  for (Tensor* tensor = ggml_.get_first_tensor(tensors); tensor != nullptr;
       tensor = ggml_.get_next_tensor(tensors, tensor), ++index) {
    const std::string name = ggml_.gguf_get_tensor_name(file.get(), index);
    const size_t offset =
        ggml_.gguf_get_data_offset(file.get()) + ggml_.gguf_get_tensor_offset(file.get(), index);
    require(offset + ggml_.gguf_get_tensor_size(file.get(), index) <= bytes,
            "'{}' is cut off: the tensor {} ends past its {} bytes", path, name, bytes);
    const Layout layout =
        Layout::dense(ggml_.type_with_id(tensor->type),
                      {tensor->ne[0], tensor->ne[1], tensor->ne[2], tensor->ne[3]});
    names_ += name + '\n';
    if (is_matrix(name, layout) && layout.elements() > 0)
      weights_.push_back({name, layout, start + offset});
  }
}

void Model::read_numbers(const Gguf* file) {
  for (int64_t i = 0; i < ggml_.gguf_get_n_kv(file); ++i) {
    int type = ggml_.gguf_get_kv_type(file, i);
    // A list has a value for each layer, of which the largest serves here.
    const bool list = type == gguf_type_array;
    if (type == gguf_type_float32)
      reals_.emplace(ggml_.gguf_get_key(file, i),
                     *static_cast<const float*>(ggml_.gguf_get_val_data(file, i)));
    if (list) type = ggml_.gguf_get_arr_type(file, i);
    if (type != gguf_type_uint16 && type != gguf_type_uint32 && type != gguf_type_int32) continue;
    const auto* data = static_cast<const std::byte*>(list ? ggml_.gguf_get_arr_data(file, i)
                                                          : ggml_.gguf_get_val_data(file, i));
    int64_t largest = 0;
    for (size_t j = 0; j < (list ? ggml_.gguf_get_arr_n(file, i) : 1); ++j) {
      largest = std::max<int64_t>(largest, type == gguf_type_uint16 ? load<uint16_t>(data + 2 * j)
                                                                    : load<int32_t>(data + 4 * j));
    }
    numbers_.emplace(ggml_.gguf_get_key(file, i), largest);
  }
}

std::optional<int64_t> Model::number(std::string_view key_ending) const {
  return positive_entry(numbers_, key_ending);
}

std::optional<float> Model::real(std::string_view key_ending) const {
  return positive_entry(reals_, key_ending);
}

std::vector<std::span<const std::byte>> Model::matrices(const Type& type,
                                                        int64_t row_length) const {
  std::vector<std::span<const std::byte>> result;
  for (const Weights& weights : weights_) {
    if (weights.layout.type == type && weights.layout.shape[0] == row_length)
      result.emplace_back(weights.data, weights.layout.extent());
  }
  return result;
}

}  // namespace test_ops::ggml
