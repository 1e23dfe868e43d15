#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace test_ops {

/// Writes a GGUF file of version 3, with f32 matrices.
class GgufFile {
 public:
  template <typename Value>
  void set(const std::string& key, const Value& value) {
    ++key_count_;
    put(keys_, key);
    put(keys_, type_of(value));
    put(keys_, value);
  }

  void add_matrix(const std::string& name, uint64_t length, const std::vector<float>& values,
                  uint64_t batches = 1) {
    ++tensor_count_;
    put(tensors_, name);
    put(tensors_, uint32_t{3});
    put(tensors_, length);
    put(tensors_, uint64_t{values.size() / length / batches});
    put(tensors_, batches);
    put(tensors_, uint32_t{0});
    align(data_);
    put(tensors_, uint64_t{data_.size()});
    for (const float value : values) put(data_, value);
  }

  std::string bytes() const {
    std::string all = "GGUF";
    put(all, uint32_t{3});
    put(all, tensor_count_);
    put(all, key_count_);
    all += keys_ + tensors_;
    align(all);
    return all + data_;
  }

 private:
  static uint32_t type_of(uint32_t /*value*/) { return 4; }
  static uint32_t type_of(int32_t /*value*/) { return 5; }
  static uint32_t type_of(float /*value*/) { return 6; }
  static uint32_t type_of(const std::string& /*value*/) { return 8; }
  template <typename Element>
  static uint32_t type_of(const std::vector<Element>& /*values*/) {
    return 9;
  }

  template <typename Number>
  static void put(std::string& to, Number value) {
    to.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  static void put(std::string& to, const std::string& text) {
    put(to, uint64_t{text.size()});
    to += text;
  }
  template <typename Element>
  static void put(std::string& to, const std::vector<Element>& values) {
    put(to, type_of(Element()));
    put(to, uint64_t{values.size()});
    for (const Element& value : values) put(to, value);
  }
  static void align(std::string& bytes) { bytes.resize((bytes.size() + 31) / 32 * 32); }

  uint64_t key_count_ = 0;
  uint64_t tensor_count_ = 0;
  std::string keys_;
  std::string tensors_;
  std::string data_;
};

}  // namespace test_ops
