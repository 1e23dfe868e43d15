#include "ops/data/sample.hpp"

#include "ops/near_miss.hpp"

namespace test_ops {
namespace {

const std::vector<std::string>& profile_names() {
  static const std::vector<std::string> names = {"uniform",  "exact",   "hard",  "extreme", "model",
                                                 "overflow", "capture", "tiled", "sharp"};
  return names;
}

}  // namespace

const std::string& profile_name(Profile profile) {
  return profile_names()[static_cast<size_t>(profile)];
}

Profile profile_named(std::string_view name) {
  return static_cast<Profile>(index_of_name("data profile", name, profile_names()));
}

}  // namespace test_ops
