// What the limits of every op must do. A new entry of the registry is held to it unasked.
#include <gtest/gtest.h>

#include <set>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/faulty/node_faults.hpp"
#include "ops/cases/suite.hpp"
#include "tests/drawn_sample.hpp"
#include "tolerances/judge.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

/// A sample with the output of a correct kernel: ours, or else the op's formulas in f32.
struct ComputedSample {
  ComputedSample(const Case& subject, Profile profile)
      : drawn(case_text(subject), {profile}), expected(drawn.expected()) {
    static const Rules rules = load_rules();
    tolerance = rules.find({"cpu", "cpu", {}}, subject);
    // An op that works in place overwrites its inputs, which the limits need.
    const DrawnSample scratch(case_text(subject), {profile});
    const Operands& operands = scratch.sample.operands;
    has_kernel(subject) && missing_kernel(subject).empty()
        ? run_on_host(kernel_call(subject, operands))
        : compute_graph(scratch.arena.graph, operands);
    for (const Tensor& output : operands.outputs) {
      for (int64_t row = 0; row < output.rows(); ++row) {
        got.resize(got.size() + output.shape[0]);
        read_values(scratch.codecs, output, row, std::span(got).last(output.shape[0]));
      }
    }
    if (allows_several_answers(subject))
      expected = reference_near(subject, drawn.sample, got, ReferenceMode::f32);
  }

  bool fails(const Values& output) const {
    return judge(drawn.subject, drawn.sample, output, expected, tolerance).failed();
  }
  const Type& output_type() const { return drawn.arena.graph.outputs[0].layout.type; }

  DrawnSample drawn;
  Values expected;
  Values got;
  Tolerance tolerance;
};

class EveryOpsLimits : public testing::TestWithParam<std::string> {
 protected:
  /// A few of the quick suite's, spread over it.
  static std::vector<Case> small_cases() {
    std::vector<Case> all = recipe_named(GetParam()).suite({SuiteSize::quick, Codecs().types()});
    std::erase_if(all, [](const Case& subject) {
      return work_of(subject) > 3e7 || !missing_variant(subject).empty() ||
             (has_kernel(subject) && !missing_kernel(subject).empty());
    });
    std::vector<Case> few;
    for (size_t i = 0; i < all.size(); i += all.size() / 5 + 1) few.push_back(all[i]);
    EXPECT_FALSE(few.empty());
    return few;
  }

  /// Whether the default data shows outputs that are all too large by this share, and all too
  /// small.
  static bool shows_error_of(double share, const Case& subject) {
    std::set<double> unseen = {1 + share, 1 - share};
    for (const Profile profile : {Profile::exact, Profile::uniform, Profile::hard}) {
      const ComputedSample computed(subject, profile);
      std::erase_if(unseen, [&](double factor) {
        Values wrong = computed.got;
        for (double& value : wrong) value *= factor;
        return wrong == computed.got || computed.fails(wrong);
      });
      if (unseen.empty()) return true;
    }
    return false;
  }
};

TEST_P(EveryOpsLimits, PassACorrectEvaluation) {
  for (const Case& subject : small_cases()) {
    for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
      const ComputedSample computed(subject, profile);
      EXPECT_FALSE(computed.fails(computed.got)) << case_text(subject) << profile_name(profile);
    }
  }
}

TEST_P(EveryOpsLimits, FailOneWrongElement) {
  Stream stream(1, 0, 0);
  for (const Case& subject : small_cases()) {
    const ComputedSample computed(subject, Profile::exact);
    Values sizes;
    for (const double value : computed.expected) {
      if (std::isfinite(value) && value != 0) sizes.push_back(std::abs(value));
    }
    std::ranges::sort(sizes);
    const double median = sizes.empty() ? 1 : sizes[sizes.size() / 2];
    for (const int64_t index :
         {int64_t{0}, std::ssize(computed.got) - 1, stream.below(std::ssize(computed.got))}) {
      Values wrong = computed.got;
      const Type& type = computed.output_type();
      // Quantizing may rightly move a value by a good part of the largest in its block.
      const double error = type.integer()     ? 1
                           : type.quantized() ? 2 * sizes.back()
                                              : std::max({std::abs(wrong[index]), median, 1.0}) / 8;
      wrong[index] = std::isfinite(wrong[index]) ? wrong[index] + error : 0;
      EXPECT_TRUE(computed.fails(wrong)) << case_text(subject) << " at " << index;
    }
  }
}

TEST_P(EveryOpsLimits, FailOutputsInF16WhereTheContractIsF32) {
  bool had_f32_contract = false;
  for (const Case& subject : small_cases()) {
    const ComputedSample computed(subject, Profile::uniform);
    const auto allows_less = [](const std::vector<Contract>& contracts) {
      return !contracts.empty() && !contracts[0].name.starts_with("f32");
    };
    if (allows_less(computed.tolerance.contracts) ||
        std::ranges::any_of(computed.tolerance.of_nodes, allows_less))
      continue;
    had_f32_contract = true;
    if (computed.output_type() != Type{}) continue;
    Values narrowed = computed.got;
    for (double& value : narrowed) value = f16_format.nearest(value);
    // An op such as SGN gives only what f16 holds.
    EXPECT_EQ(computed.fails(narrowed), narrowed != computed.got) << case_text(subject);
  }
  EXPECT_TRUE(had_f32_contract);
}

/// Integers and blocks have no such small errors.
TEST_P(EveryOpsLimits, FailTheSmallestErrorThatTheOutputCanHold) {
  // A run judges a graph whose roundings pile up from its intermediates, node by node.
  if (recipe_named(GetParam()).family == Family::graph) return;
  for (const Case& subject : small_cases()) {
    const Type type = graph_of(subject).outputs[0].layout.type;
    if (type.integer() || type.quantized()) continue;
    EXPECT_TRUE(shows_error_of(type == Type{} ? 1e-4 : 1e-2, subject)) << case_text(subject);
  }
}

TEST_P(EveryOpsLimits, PassA16BitFormAndFailItIfItIsOnePercentOff) {
  for (const char* name : {"f16", "bf16"}) {
    Case subject = small_cases().front();
    for (const Field& field : fields_of(subject)) {
      Type* const* type = std::get_if<Type*>(&field.value);
      if (type != nullptr && **type == Type{}) **type = type_named(name);
    }
    if (!is_valid(subject) || !cannot_judge(subject, Codecs()).empty()) continue;
    for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
      const ComputedSample computed(subject, profile);
      EXPECT_FALSE(computed.fails(computed.got)) << case_text(subject) << profile_name(profile);
    }
    const Type type = graph_of(subject).outputs[0].layout.type;
    EXPECT_TRUE(type.integer() || type.quantized() || shows_error_of(1e-2, subject))
        << case_text(subject);
  }
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryOpsLimits, testing::ValuesIn(op_names()),
                         [](const auto& op) { return op.param; });

}  // namespace
}  // namespace test_ops
