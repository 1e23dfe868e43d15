#pragma once

#include "ops/cases/recipe.hpp"
#include "ops/memory/arrangement.hpp"

namespace test_ops {

/// What a test-backend-ops program calls one of its cases.
struct PeerName {
  std::string op;
  std::string parameters;
  /// Why no reference of ours may judge it; empty if one does.
  std::string why_opaque{};

  std::string text() const { return op + "(" + parameters + ")"; }
};

/// An op with values for its parameters.
class Case {
 public:
  Case() : Case(*all_recipes().front()) {}
  /// With each at its default.
  explicit Case(const Recipe& op) : Case(op, op.defaults) {}
  template <Parameters P>
  Case(const P& parameters) : Case(recipe_named(parameters.name), parameters) {}

  Case(const Recipe& op, std::any parameters);

  const Recipe& op() const { return *op_; }
  std::any& parameters() { return parameters_; }
  const std::any& parameters() const { return parameters_; }
  /// Null if its op has other parameters.
  template <Parameters P>
  P* get() {
    return std::any_cast<P>(&parameters_);
  }
  template <Parameters P>
  const P* get() const {
    return std::any_cast<P>(&parameters_);
  }

  /// The op's own keys, its further attributes, and its arrangement.
  Fields fields();
  /// Those further attributes that are not at their defaults.
  Settings further_settings() const;

  /// Whether the case is of the op's gradients, and not of its result.
  bool gradient = false;
  Arrangement arrangement;
  /// The data at the ends of real ranges, which a run without --data gives it too. Suites set this.
  std::vector<Profile> range_profiles;
  /// Whether such a run gives it one kind of data, since its values matter little. Likewise.
  bool takes_one_profile = false;
  /// For a case that --tests-from gave. Records and replay lines use it in place of ours.
  std::shared_ptr<const PeerName> peer_name;

 private:
  const Recipe* op_;
  std::any parameters_;
  std::vector<AttributeValue> further_;
};

/// Each op with its parameters at their defaults.
const std::vector<Case>& default_cases();
/// Throws std::invalid_argument, with the near miss.
Case default_case(std::string_view op);

std::string_view op_name(const Case& subject);

/// The peer's name for its op, if it has one.
inline std::string_view shown_op_name(const Case& subject) {
  return subject.peer_name ? subject.peer_name->op : op_name(subject);
}

inline Case without_peer_name(Case subject) {
  subject.peer_name.reset();
  return subject;
}
inline Fields fields_of(Case& subject) {
  return subject.fields();
}
double work_of(const Case& subject);
double flops_of(const Case& subject);
/// What a kernel must read and write.
int64_t bytes_moved(const Case& subject);
/// Roughly what judging it needs beside the tensors and the outputs.
int64_t scratch_bytes(const Case& subject);
/// The MUL_MAT that an op is built on, which decides what a backend rounds; otherwise the case.
Case inner_product_of(const Case& subject);
bool has_quantized_activations(const Case& subject);

/// Throws std::invalid_argument if the case makes no sense, or is over the memory limit.
Graph graph_of(const Case& subject);
bool is_valid(const Case& subject);
/// Names a variant that parses but that we cannot judge; empty otherwise.
std::string missing_variant(const Case& subject);
/// Whether it is the same in 16 bits as a case in f32 that has no missing variant. ggml may lack
/// it, but the formula holds.
bool is_16_bit_form(Case subject);
/// Why no backend can be judged on this case; empty if one can.
std::string cannot_judge(const Case& subject, const Codecs& codecs);
/// Fills the sample's inputs. Gaps in float tensors are left as they are.
void generate_inputs(const Case& subject, const Sample& sample);

}  // namespace test_ops
