#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/ggml/library/api.hpp"
#include "backends/ggml/library/installation.hpp"
#include "ops/tensor/type.hpp"
#include "tolerances/rules/version.hpp"

namespace test_ops::ggml {

/// A build of ggml, loaded at run time. It stays loaded until the process ends.
class Library : public Api {
 public:
  /// Throws std::invalid_argument for a folder that holds no usable ggml, and Unavailable if it
  /// holds one that this machine cannot load.
  explicit Library(const std::string& folder, bool needs_only_cpu = false);

  std::vector<Device*> devices() const;
  /// Their paths, the version, and why any module could not be loaded.
  std::map<std::string, std::string> details() const;
  /// What it has logged, which is the only place where some devices are described.
  static std::string log();
  /// The last line that told of one; empty if none has since the last call.
  static std::string take_cuda_error();

  /// Null if this version lacks it.
  void* symbol(const std::string& name) const;
  /// "unknown" for a build that does not say, which counts as the oldest.
  std::string version_text() const;
  bool is_older_than(const Version& release) const;

  /// Masks were matrices in the versions that had no ggml_version yet.
  bool has_only_flat_masks() const { return version == nullptr; }
  /// Masks of attention needed whole tiles of queries until shortly before this function came.
  bool pads_masks() const { return backend_alloc_ctx_tensors_from_buft_size == nullptr; }

  struct KnownType {
    int id;
    Type type;
    const TypeTraits* traits;
  };
  const std::vector<KnownType>& types() const { return types_; }
  /// Null if this version lacks the type.
  const KnownType* find(const Type& type) const;

  /// Throws std::invalid_argument.
  const Type& type_with_id(int id) const;

  using ContextPointer = std::unique_ptr<Context, void (*)(Context*)>;
  using BufferPointer = std::unique_ptr<Buffer, void (*)(Buffer*)>;
  /// For tensors' descriptions and graphs; their data lives in buffers.
  ContextPointer new_context(size_t bytes) const;
  /// Throws std::bad_alloc.
  BufferPointer new_buffer(BufferType* type, size_t bytes, int usage) const;

 private:
  void bind_functions();
  void check_origins(const Installation& files);
  void check_tensor_layout() const;
  void load_modules(const Installation& files);
  void open_best_modules(const Installation& files);
  void read_types();

  void* handle_ = nullptr;
  /// Without ggml's registry, those of the modules.
  std::vector<Device*> own_devices_;
  std::vector<std::string> paths_;
  std::vector<std::string> load_errors_;
  std::vector<KnownType> types_;
};

}  // namespace test_ops::ggml
