#pragma once

#include <cmath>

#include "ops/cases/case.hpp"
#include "ops/product/mul_mat.hpp"

namespace test_ops {

/// What only some ops have.
template <Parameters P>
struct Extras {
  /// Takes a key that is none of its fields', such as one of older logs. Returns whether it did.
  bool (P::*assign_alias)(std::string_view key, std::string_view value) = nullptr;
  /// Those that `perf` counts; none for an op that memory bounds.
  double (P::*flops)() const = nullptr;
  /// The part of its inputs that a kernel need not read.
  int64_t (P::*unread_bytes)() const = nullptr;
  /// What judging it needs, if that is more than a tile of an input.
  int64_t (P::*scratch_bytes)() const = nullptr;
  /// The MUL_MAT that it is built on, whose rules it shares.
  MulMat (P::*inner_product)() const = nullptr;
  /// Whether it gets sharp data by default, and what turns its uniform data into that.
  bool (P::*has_long_sums)() const = nullptr;
  void (P::*sharpen)(const Sample&) const = nullptr;
  /// The factor that rounding may give all its outputs alike, in units of one rounding. It is
  /// infinite unless the data is so varied that the other roundings cancel.
  double (P::*shared_roundings)(Profile) const = nullptr;
};

template <Parameters P>
class DescribedRecipe final : public Recipe {
 public:
  DescribedRecipe(Family own_family, const P& own_defaults, const Extras<P>& extras)
      : Recipe(own_defaults.name, own_family, P::axes, own_defaults, P(own_defaults).fields()),
        extras_(extras) {}

  Fields fields(std::any& parameters) const override {
    return std::any_cast<P&>(parameters).fields();
  }
  Graph graph(const std::any& parameters) const override { return of(parameters).graph(); }
  std::string missing_variant(const std::any& parameters) const override {
    if constexpr (requires(const P keys) { keys.missing_variant(); }) {
      return of(parameters).missing_variant();
    } else {
      return {};
    }
  }
  double work(const std::any& parameters) const override {
    if constexpr (requires(const P keys) { keys.work(); }) {
      return of(parameters).work();
    } else {
      return elementwise_work(of(parameters).graph());
    }
  }
  void generate(const std::any& parameters, const Sample& sample) const override {
    of(parameters).generate(sample);
  }
  std::vector<Case> suite(const SuiteRequest& request) const override {
    const std::vector<P> cases = of(defaults).suite(request);
    return {cases.begin(), cases.end()};
  }

  bool assign_alias(std::any& parameters, std::string_view key,
                    std::string_view value) const override {
    return extras_.assign_alias != nullptr &&
           (std::any_cast<P&>(parameters).*extras_.assign_alias)(key, value);
  }
  double flops(const std::any& parameters) const override {
    return ask(extras_.flops, parameters).value_or(0);
  }
  int64_t unread_bytes(const std::any& parameters) const override {
    return ask(extras_.unread_bytes, parameters).value_or(0);
  }
  std::optional<int64_t> scratch_bytes(const std::any& parameters) const override {
    return ask(extras_.scratch_bytes, parameters);
  }
  std::optional<Case> inner_product(const std::any& parameters) const override {
    return ask(extras_.inner_product, parameters);
  }
  bool has_long_sums(const std::any& parameters) const override {
    return ask(extras_.has_long_sums, parameters).value_or(false);
  }
  void sharpen(const std::any& parameters, const Sample& sample) const override {
    if (extras_.sharpen != nullptr) (of(parameters).*extras_.sharpen)(sample);
  }
  double shared_roundings(const std::any& parameters, Profile profile) const override {
    if (extras_.shared_roundings == nullptr) return INFINITY;
    return (of(parameters).*extras_.shared_roundings)(profile);
  }

 private:
  static const P& of(const std::any& parameters) { return std::any_cast<const P&>(parameters); }

  template <typename Result>
  static std::optional<Result> ask(Result (P::*extra)() const, const std::any& parameters) {
    if (extra == nullptr) return std::nullopt;
    return (of(parameters).*extra)();
  }

  Extras<P> extras_;
};

/// The registry's entry for the op whose parameters have these defaults.
template <Parameters P>
std::unique_ptr<const Recipe> describe(Family family, const P& defaults,
                                       const Extras<P>& extras = {}) {
  return std::make_unique<DescribedRecipe<P>>(family, defaults, extras);
}

}  // namespace test_ops
