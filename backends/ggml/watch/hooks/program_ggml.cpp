#include "backends/ggml/watch/hooks/program_ggml.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <vector>

#include "backends/ggml/watch/graph_slice.hpp"
#include "backends/system/system.hpp"

namespace test_ops::watch {
namespace {

std::string library_of(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

bool has_expected_layout(const ProgramGgml& found) {
  constexpr int64_t length = 24;
  constexpr size_t offset = 5;
  // Zeroed, so that the padding in a graph is.
  std::vector<std::max_align_t> room((1 << 20) / sizeof(std::max_align_t));
  ggml::Context* context = found.init({room.size() * sizeof room[0], room.data(), true});
  Tensor* whole = found.new_tensor(context, ggml::type_i8, 1, &length);
  Tensor* part = found.view_1d(context, whole, 3, offset);
  ggml::ComputeGraph* graph = found.new_graph(context);
  found.build_forward_expand(graph, part);
  const bool expected = part->type == ggml::type_i8 && part->ne[0] == 3 && part->src[0] == whole &&
                        part->view_src == whole && part->view_offs == offset &&
                        GraphSlice::fits(graph, {found.graph_nodes(graph), 1});
  found.free(context);
  return expected;
}

ProgramGgml find_ggml() {
  ProgramGgml found;
  const auto bind = [&]<typename Function>(Function*& function, const char* name) {
    function = original_as<Function>(name);
    if (function == nullptr) found.problem = std::string("it lacks ") + name;
  };
#define TEST_OPS_BIND(name, ...) bind(found.name, "ggml_" #name);
  TEST_OPS_WATCH_FUNCTIONS(TEST_OPS_BIND)
#undef TEST_OPS_BIND
  found.path = library_of(original_function("ggml_backend_buffer_get_usage"));
  auto* version = original_as<const char*()>("ggml_version");
  if (version != nullptr && version() != nullptr)
    std::sscanf(version(), "%d.%d.%d", found.version.data(), &found.version[1], &found.version[2]);
  if (found.problem.empty() && !has_expected_layout(found))
    found.problem = "its tensors or graphs are laid out otherwise than test-ops expects";
  return found;
}

}  // namespace

const ProgramGgml& program_ggml() {
  // Never destroyed, since a program may compute while it exits.
  static const auto* const found = new ProgramGgml(find_ggml());
  return *found;
}

void* original_function(const char* name) {
  if (void* next = dlsym(RTLD_NEXT, name)) return next;
  const std::string own = library_of(reinterpret_cast<void*>(original_function));
  for (const std::string& library : loaded_libraries()) {
    void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    void* function = dlsym(handle, name);
    // The handle stays open, so that the function stays loaded.
    if (function != nullptr && library_of(function) != own) return function;
    dlclose(handle);
  }
  return nullptr;
}

}  // namespace test_ops::watch
