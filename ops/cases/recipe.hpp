#pragma once

#include <any>
#include <memory>

#include "ops/cases/parameters.hpp"

namespace test_ops {

class Case;

/// A named test, as the registry holds it: keys, data and a graph. It works on parameters whose
/// type only it knows; describe() makes one from a struct of parameters.
class Recipe {
 public:
  /// Only the names of the `keys` are read.
  Recipe(std::string_view own_name, Family own_family, const Axes& own_axes, std::any own_defaults,
         const Fields& keys);
  virtual ~Recipe() = default;

  const std::string_view name;
  const Family family;
  const Axes axes;
  const std::any defaults;
  /// The operator of its name; null for a fusion.
  const Operator* const own_operator;
  /// The attributes of that operator which it does not set. They are further keys of its cases.
  const std::vector<Attribute> further_attributes;

  // As in the concept Parameters.
  virtual Fields fields(std::any& parameters) const = 0;
  virtual Graph graph(const std::any& parameters) const = 0;
  virtual std::string missing_variant(const std::any& parameters) const = 0;
  virtual double work(const std::any& parameters) const = 0;
  virtual void generate(const std::any& parameters, const Sample& sample) const = 0;
  virtual std::vector<Case> suite(const SuiteRequest& request) const = 0;

  // As in Extras.
  virtual bool assign_alias(std::any& parameters, std::string_view key,
                            std::string_view value) const = 0;
  virtual double flops(const std::any& parameters) const = 0;
  virtual int64_t unread_bytes(const std::any& parameters) const = 0;
  virtual std::optional<int64_t> scratch_bytes(const std::any& parameters) const = 0;
  virtual std::optional<Case> inner_product(const std::any& parameters) const = 0;
  virtual bool has_long_sums(const std::any& parameters) const = 0;
  virtual void sharpen(const std::any& parameters, const Sample& sample) const = 0;
  virtual double shared_roundings(const std::any& parameters, Profile profile) const = 0;
};

using Recipes = std::vector<std::unique_ptr<const Recipe>>;

const Recipes& all_recipes();
const std::vector<std::string>& op_names();
/// Throws std::invalid_argument, with the near miss.
const Recipe& recipe_named(std::string_view name);
/// Whether it is one of the nine ops that version 1 of the stored formats knew.
bool is_of_first_release(const Recipe& op);

}  // namespace test_ops
