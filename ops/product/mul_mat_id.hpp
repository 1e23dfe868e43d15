#pragma once

#include <algorithm>

#include "ops/product/routing.hpp"

namespace test_ops {

/// For each token and each expert that it uses: that expert's weights times the activations.
struct MulMatId {
  static constexpr std::string_view name = "MUL_MAT_ID";
  static constexpr Axes axes = {{{"row", "m"}, {"slot", "i1"}, {"token", "n"}, {}}};
  enum Input { weights, activations, ids };

  Type type_a{};
  Type type_b{};
  int64_t n_mats = 8;
  int64_t n_used = 2;
  /// A token's experts all take the same activations.
  bool b = false;
  int64_t m = 32;
  /// Tokens.
  int64_t n = 32;
  int64_t k = 32;
  /// The size of the largest activations, but for exact data.
  float amax = 1;
  /// The rows of each expert in memory, if more than m.
  int64_t m_v = 0;
  /// The numbers that come before the ids in each of their rows.
  int64_t ids_offset = 0;
  /// Printed by some versions of test-backend-ops, and judged only at 1.
  int64_t o = 1;
  Precision prec = Precision::usual;
  Precision prec_src1 = Precision::usual;
  /// Some ids are -1, and their columns are zeros.
  bool skip = false;
  /// A token may use one expert several times.
  bool dup = false;

  Fields fields();
  Graph graph() const;
  std::string missing_variant() const;
  double work() const;
  double flops() const { return static_cast<double>(n_used) * product().flops(); }
  /// Those of the experts that must be idle.
  int64_t unread_bytes() const {
    return std::max<int64_t>(n_mats - n * n_used, 0) * m * type_a.bytes(k);
  }
  void generate(const Sample& sample) const;
  static std::vector<MulMatId> suite(const SuiteRequest& request);

  /// That of an expert which every token uses.
  MulMat product() const {
    return {.type_a = type_a,
            .type_b = type_b,
            .m = m,
            .n = n,
            .k = k,
            .prec = prec,
            .m_v = m_v,
            .prec_src1 = prec_src1};
  }
  static RoutedProduct routed(const Sample& sample) {
    return {sample, sample.input(weights), sample.input(activations), sample.input(ids)};
  }
};

}  // namespace test_ops
