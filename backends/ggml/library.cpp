#include "backends/ggml/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "backends/backend.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

namespace fs = std::filesystem;

struct Log {
  std::mutex mutex;
  std::string start;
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
}

fs::path find_library(const std::string& folder) {
  std::error_code error;
  require(fs::is_directory(folder, error), "--ggml-dir: '{}' is not a folder", folder);
  for (const char* name : {"libggml.so", "libggml.so.0"}) {
    if (fs::exists(fs::path(folder) / name)) return fs::canonical(folder) / name;
  }
  for (const char* inner : {"lib", "bin", "src", "build/bin", "build/src"}) {
    const fs::path near = fs::path(folder) / inner;
    require(!fs::exists(near / "libggml.so"),
            "--ggml-dir: no libggml.so in '{}'; did you mean '{}'?", folder, near.string());
  }
  throw std::invalid_argument(fmt::format(
      "--ggml-dir: no libggml.so in '{}'; ggml must be built with -DBUILD_SHARED_LIBS=ON", folder));
}

std::vector<fs::path> loaded_ggml_libraries() {
  std::vector<fs::path> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        const fs::path path = object->dlpi_name;
        if (path.filename().string().starts_with("libggml"))
          static_cast<std::vector<fs::path>*>(found)->push_back(path);
        return 0;
      },
      &paths);
  return paths;
}

bool is_mapped(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0;
}

}  // namespace

Library::Library(const std::string& folder) {
  // Several workers share the cores, so idle OpenMP threads must sleep.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  setenv("KMP_BLOCKTIME", "0", 0);
  const fs::path path = find_library(folder);
  handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    const std::string error = dlerror();
    require(!error.starts_with(path.string()), "--ggml-dir: {}", error);
    throw Unavailable(fmt::format("cannot load {}: {}", path.string(), error));
  }
  bind_functions();
  check_origins(path.parent_path());
  log_set(keep_log_line, nullptr);
  // A build whose backends are modules starts with no devices.
  if (backend_dev_count() == 0) backend_load_all_from_path(path.parent_path().c_str());
  check_origins(path.parent_path());
  read_types();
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
  TEST_OPS_GGML_NEWEST_FUNCTIONS(TEST_OPS_BIND_OPTIONAL)
#undef TEST_OPS_BIND
#undef TEST_OPS_BIND_GGUF
#undef TEST_OPS_BIND_OPTIONAL
}

void Library::check_origins(const std::string& folder) {
  const char* chosen_module = std::getenv("GGML_BACKEND_PATH");
  paths_.clear();
  for (const fs::path& path : loaded_ggml_libraries()) {
    const fs::path home = fs::canonical(path.parent_path());
    const bool inside = *home.lexically_relative(folder).begin() != "..";
    require(inside || (chosen_module != nullptr && path == chosen_module),
            "--ggml-dir: {} was loaded from outside '{}', so another build would be tested; set "
            "LD_LIBRARY_PATH to that folder, or name the original build",
            path.string(), folder);
    paths_.push_back(fs::canonical(path));
  }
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
  std::vector<Device*> result(backend_dev_count());
  for (size_t i = 0; i < result.size(); ++i) result[i] = backend_dev_get(i);
  return result;
}

std::map<std::string, std::string> Library::details() const {
  const bool stamped = version != nullptr && commit != nullptr;
  return {{"libraries", fmt::format("{}", fmt::join(paths_, " "))},
          {"version", stamped ? fmt::format("{} ({})", version(), commit()) : "unknown"}};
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
