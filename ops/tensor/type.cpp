#include "ops/tensor/type.hpp"

#include "ops/near_miss.hpp"

namespace test_ops {

const Types& known_types() {
  static const Types types = {
      {"f32", 1, 4},          {"f16", 1, 2},          {"bf16", 1, 2},       {"q4_0", 32, 18},
      {"q4_1", 32, 20},       {"q5_0", 32, 22},       {"q5_1", 32, 24},     {"q8_0", 32, 34},
      {"q2_K", 256, 84},      {"q3_K", 256, 110},     {"q4_K", 256, 144},   {"q5_K", 256, 176},
      {"q6_K", 256, 210},     {"iq4_nl", 32, 18},     {"iq4_xs", 256, 136}, {"mxfp4", 32, 17},
      {"nvfp4", 64, 36},      {"tq1_0", 256, 54},     {"tq2_0", 256, 66},   {"q1_0", 128, 18},
      {"q2_0", 64, 18},       {"iq2_xxs", 256, 66},   {"iq2_xs", 256, 74},  {"iq2_s", 256, 82},
      {"iq3_xxs", 256, 98},   {"iq3_s", 256, 110},    {"iq1_s", 256, 50},   {"iq1_m", 256, 56},
      {"i32", 1, 4},          {"i64", 1, 8},          {"i16", 1, 2},        {"i8", 1, 1},
      {"fp8_e4m3", 128, 132}, {"fp8_e5m2", 128, 132}, {"f8_e4m3", 1, 1}};
  return types;
}

const Type& type_named(std::string_view name, const Types& types) {
  for (const Type& type : types) {
    if (type.name == name) return type;
  }
  std::vector<std::string> names;
  for (const Type& type : types) names.push_back(type.name);
  throw unknown_name("type", name, names);
}

}  // namespace test_ops
