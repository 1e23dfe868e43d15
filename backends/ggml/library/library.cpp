#include "backends/ggml/library/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <utility>

#include "backends/backend.hpp"
#include "backends/system/system.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

namespace fs = std::filesystem;

struct Log {
  std::mutex mutex;
  std::string start;
  std::string last_cuda_error;
};

Log& library_log() {
  static Log log;
  return log;
}

void keep_log_line(int level, const char* text, void* /*user*/) {
  if (level != log_level_debug) std::fputs(text, stderr);
  Log& log = library_log();
  const std::lock_guard lock(log.mutex);
  constexpr size_t longest = 1 << 16;
  if (log.start.size() < longest) log.start += text;
  if (std::string_view(text).starts_with("CUDA error: ")) log.last_cuda_error = text;
}

std::vector<fs::path> loaded_ggml_libraries() {
  std::vector<fs::path> paths;
  for (const fs::path path : loaded_libraries()) {
    if (path.filename().string().starts_with("libggml")) paths.push_back(path);
  }
  return paths;
}

/// The one more backend that GGML_BACKEND_PATH names; null for none.
const char* extra_module() {
  const char* path = std::getenv("GGML_BACKEND_PATH");
  return path != nullptr && *path != '\0' ? path : nullptr;
}

/// An installed ggml has no search path, so the libraries beside it that it needs are loaded first.
void* open_with_siblings(const fs::path& library, std::string& error) {
  for (std::string last_missing;;) {
    if (void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    error = dlerror();
    const std::string missing = error.substr(0, error.find(':'));
    const fs::path sibling = library.parent_path() / missing;
    if (!missing.starts_with("libggml") || missing == std::exchange(last_missing, missing) ||
        !fs::exists(sibling) || open_with_siblings(sibling, error) == nullptr)
      return nullptr;
  }
}

bool is_loaded(const char* library) {
  return dlopen(library, RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

bool is_mapped(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0;
}

/// The oldest builds lack the function, and some programs' own builds leave its text out.
std::string text_or_unknown(const char* (*function)()) {
  const char* text = function != nullptr ? function() : nullptr;
  return text != nullptr ? text : "unknown";
}

}  // namespace

Library::Library(const std::string& folder, bool needs_only_cpu) {
  // Several workers share the cores, so idle OpenMP threads must sleep.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  setenv("KMP_BLOCKTIME", "0", 0);
  Installation files(folder);
  if (needs_only_cpu && extra_module() == nullptr) files.keep_only_cpu();
  const fs::path& path = files.library;
  std::string error;
  handle_ = open_with_siblings(path, error);
  if (handle_ == nullptr) {
    require(!error.starts_with(path.string()), "--ggml-dir: {}", error);
    throw Unavailable(fmt::format("cannot load {}: {}", path.string(), error));
  }
  bind_functions();
  check_origins(files);
  check_tensor_layout();
  log_set(keep_log_line, nullptr);
  backend_dev_count != nullptr ? load_modules(files) : open_best_modules(files);
  read_types();
}

void Library::load_modules(const Installation& files) {
  // A build whose backends are modules starts with no devices.
  const bool modular = backend_dev_count() == 0;
  if (modular) backend_load_all_from_path(files.module_folder.c_str());
  if (const char* named = extra_module()) {
    // ggml has loaded it with the other modules, where there are any.
    require(is_loaded(named) || backend_load(named) != nullptr,
            "GGML_BACKEND_PATH: ggml could not load '{}' as a backend", named);
  }
  check_origins(files);
  for (const fs::path& module : modular ? files.modules() : std::vector<fs::path>{}) {
    // ggml passes over a module that it cannot load, and says nothing.
    if (module.filename().string().starts_with("libggml-cpu") || is_loaded(module.c_str()))
      continue;
    void* handle = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) load_errors_.emplace_back(dlerror());
  }
}

/// A backend may come in variants, as libggml-cpu-haswell.so, each of which scores this machine.
void Library::open_best_modules(const Installation& files) {
  std::map<std::string, std::pair<int, fs::path>> best;
  for (const fs::path& module : files.modules()) {
    void* handle = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
      load_errors_.emplace_back(dlerror());
      continue;
    }
    auto* score = reinterpret_cast<int (*)()>(dlsym(handle, "ggml_backend_score"));
    const std::string name = module.stem().string().substr(std::string_view("libggml-").size());
    auto& leader = best[name.substr(0, name.find('-'))];
    if (const int own = score != nullptr ? score() : 1; own > leader.first) leader = {own, module};
    dlclose(handle);
  }
  for (const auto& [name, leader] : best) {
    if (leader.first == 0) continue;
    void* handle = dlopen(leader.second.c_str(), RTLD_NOW | RTLD_LOCAL);
    // A backend that libggml links to is no module, and has only a function of its own name.
    void* entry = dlsym(handle, "ggml_backend_init");
    if (entry == nullptr) entry = dlsym(handle, fmt::format("ggml_backend_{}_reg", name).c_str());
    auto* start = reinterpret_cast<Registry* (*)()>(entry);
    Registry* registry = start != nullptr ? start() : nullptr;
    for (size_t i = 0; registry != nullptr && i < backend_reg_dev_count(registry); ++i)
      own_devices_.push_back(backend_reg_dev_get(registry, i));
  }
  check_origins(files);
}

void Library::bind_functions() {
  const auto bind = [&]<typename Function>(Function*& function, const char* name, bool needed) {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    require(function != nullptr || !needed,
            "--ggml-dir: this libggml lacks the symbol {}; use llama.cpp b5649 or later", name);
  };
#define TEST_OPS_BIND(name, ...) bind(name, "ggml_" #name, true);
#define TEST_OPS_BIND_GGUF(name, ...) bind(name, #name, true);
#define TEST_OPS_BIND_OPTIONAL(name, ...) bind(name, "ggml_" #name, false);
  TEST_OPS_GGML_FUNCTIONS(TEST_OPS_BIND)
  TEST_OPS_GGUF_FUNCTIONS(TEST_OPS_BIND_GGUF)
  TEST_OPS_GGML_OPTIONAL_FUNCTIONS(TEST_OPS_BIND_OPTIONAL)
#undef TEST_OPS_BIND
#undef TEST_OPS_BIND_GGUF
#undef TEST_OPS_BIND_OPTIONAL
}

void Library::check_origins(const Installation& files) {
  const char* named = extra_module();
  paths_.clear();
  for (const fs::path& path : loaded_ggml_libraries()) {
    if (named != nullptr && path == named) continue;
    require(files.holds(path),
            "--ggml-dir: {} was loaded from outside '{}', so another build would be tested; set "
            "LD_LIBRARY_PATH to that folder, or name the original build",
            path.string(), files.library.parent_path().string());
    paths_.push_back(fs::canonical(path));
  }
  if (named != nullptr) paths_.push_back(fs::weakly_canonical(named));
}

void Library::check_tensor_layout() const {
  // The spare room keeps our reads within the context, however short its tensors are.
  const ContextPointer context = new_context(2 * tensor_overhead() + 2 * sizeof(Tensor));
  constexpr int64_t length = 24;
  constexpr size_t offset = 5;
  Tensor* whole = new_tensor(context.get(), type_i8, 1, &length);
  const Tensor* view = view_4d(context.get(), whole, 3, 2, 1, 1, 7, 14, 14, offset);
  require(
      view->type == type_i8 && view->ne[0] == 3 && view->nb[1] == 7 && view->src[0] == whole &&
          view->view_src == whole && view->view_offs == offset && view->data == nullptr,
      "--ggml-dir: its ggml_tensor is laid out otherwise than test-ops expects; it must be built "
      "with GGML_MAX_SRC 10, GGML_MAX_OP_PARAMS 64 and GGML_MAX_DIMS 4");
}

void Library::read_types() {
  // The interface gives no count of the types, and asserts on an id past the last. So walk the
  // table itself, and stop at the first entry that does not describe a type.
  const auto* table = reinterpret_cast<const char*>(get_type_traits(0));
  const ptrdiff_t stride = reinterpret_cast<const char*>(get_type_traits(1)) - table;
  constexpr int most_types = 1024;
  constexpr int64_t largest_block = 1 << 14;
  for (int id = 0; id < most_types && is_mapped(table + (id + 1) * stride - 1); ++id) {
    const auto* traits = reinterpret_cast<const TypeTraits*>(table + id * stride);
    if (traits->blck_size == 0 && traits->type_size == 0) continue;  // A retired type.
    if (!is_mapped(traits->type_name) || traits->blck_size < 1 ||
        traits->blck_size > largest_block || traits->type_size > largest_block) {
      break;
    }
    const Type type{traits->type_name, traits->blck_size, static_cast<int64_t>(traits->type_size)};
    const auto ours = std::ranges::find(known_types(), type.name, &Type::name);
    if (ours != known_types().end() && *ours != type) {
      throw std::invalid_argument(fmt::format(
          "--ggml-dir: its {} has {} values in {} bytes, where ours has {} in {}", type.name,
          type.block_size, type.block_bytes, ours->block_size, ours->block_bytes));
    }
    types_.push_back({id, type, traits});
  }
}

void* Library::symbol(const std::string& name) const {
  return dlsym(handle_, name.c_str());
}

std::string Library::version_text() const {
  return text_or_unknown(version);
}

bool Library::is_older_than(const Version& release) const {
  return parse_version(version_text()) < release;
}

const Library::KnownType* Library::find(const Type& type) const {
  const auto found = std::ranges::find(types_, type, &KnownType::type);
  return found == types_.end() ? nullptr : &*found;
}

const Type& Library::type_with_id(int id) const {
  const auto found = std::ranges::find(types_, id, &KnownType::id);
  require(found != types_.end(), "this ggml has no type number {}", id);
  return found->type;
}

std::vector<Device*> Library::devices() const {
  if (backend_dev_count == nullptr) return own_devices_;
  std::vector<Device*> result(backend_dev_count());
  for (size_t i = 0; i < result.size(); ++i) result[i] = backend_dev_get(i);
  return result;
}

std::map<std::string, std::string> Library::details() const {
  const bool stamped = version_text() != "unknown";
  std::map<std::string, std::string> facts = {
      {"libraries", fmt::format("{}", fmt::join(paths_, " "))},
      {"version",
       stamped ? fmt::format("{} ({})", version_text(), text_or_unknown(commit)) : "unknown"}};
  if (!load_errors_.empty()) facts["not loaded"] = fmt::format("{}", fmt::join(load_errors_, "; "));
  return facts;
}

std::string Library::take_cuda_error() {
  const std::lock_guard lock(library_log().mutex);
  return std::exchange(library_log().last_cuda_error, {});
}

std::string Library::log() {
  const std::lock_guard lock(library_log().mutex);
  return library_log().start;
}

Library::ContextPointer Library::new_context(size_t bytes) const {
  return {init({bytes, nullptr, true}), free};
}

Library::BufferPointer Library::new_buffer(BufferType* type, size_t bytes, int usage) const {
  BufferPointer buffer(backend_buft_alloc_buffer(type, bytes), backend_buffer_free);
  if (!buffer) throw std::bad_alloc();
  backend_buffer_set_usage(buffer.get(), usage);
  return buffer;
}

}  // namespace test_ops::ggml
