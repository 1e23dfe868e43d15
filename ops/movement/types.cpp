#include <algorithm>

#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Those with a codebook, and floats whose rounding we do not know.
bool cannot_be_encoded(const Type& type) {
  if (!type.quantized()) return std::ranges::count(known_types(), type) == 0;
  return type.name.starts_with("iq") && !type.name.starts_with("iq4");
}

}  // namespace

std::string missing_conversion(const Type& from, const Type& to) {
  if (from == to) return {};
  // Integers and blocks become f32 and nothing else, and only an f32 becomes an integer.
  const bool defined = from.quantized() || from.integer() ? to == Type{}
                       : to.integer()                     ? from == Type{} && to.name == "i32"
                                                          : !cannot_be_encoded(to);
  return defined ? "" : fmt::format("turning {} into {}", from.name, to.name);
}

Types encodable_types(const SuiteRequest& request) {
  Types types = request.types;
  std::erase_if(types, cannot_be_encoded);
  return types;
}

}  // namespace test_ops
