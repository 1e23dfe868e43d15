#include "backends/ggml/library/op_names.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace test_ops::ggml {
namespace {

/// ggml does not say how long its three lists of names are. Each ends where the library's data
/// holds something else: no name in capitals, or the first name of a list.
bool is_further_name(const char* name) {
  Dl_info info{};
  if (name == nullptr || dladdr(name, &info) == 0) return false;
  const std::string_view text = name;
  constexpr std::array first_names = {"NONE", "ABS", "REGLU"};
  return text.size() > 1 && std::ranges::count(first_names, text) == 0 &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

}  // namespace

std::vector<std::string> computing_op_names(const Library& library) {
  std::vector<std::string> names;
  for (const char* function : {"ggml_op_name", "ggml_unary_op_name", "ggml_glu_op_name"}) {
    auto* name_of = reinterpret_cast<const char* (*)(int)>(library.symbol(function));
    for (int op = 0; name_of != nullptr && (op == 0 || is_further_name(name_of(op))); ++op)
      names.emplace_back(name_of(op));
  }
  constexpr std::array without_kernels = {"NONE",      "VIEW",  "RESHAPE", "PERMUTE",
                                          "TRANSPOSE", "UNARY", "GLU"};
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::count(without_kernels, name) > 0 ||
           name.find("CUSTOM") != std::string::npos;
  });
  return names;
}

}  // namespace test_ops::ggml
