#include "backends/spec.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>

#include "ops/cases/field.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {

BackendSpec BackendSpec::parse(std::string_view text, bool has_ggml) {
  const std::vector<std::string> kinds = {"cuda",   "cpu",    "ggml", "plugin",
                                          "python", "faulty", "auto"};
  const auto parts = split_list(text);
  require(!parts.empty() && !parts[0].empty(), "-b needs a backend's name");
  const size_t colon = parts[0].find(':');
  BackendSpec spec{std::string(parts[0].substr(0, colon)),
                   colon == std::string_view::npos ? "" : std::string(parts[0].substr(colon + 1)),
                   {}};
  if (has_ggml && std::ranges::count(kinds, spec.kind) == 0)
    spec = {"ggml", std::string(parts[0]), {}};
  if (spec.kind.starts_with("CPU") || spec.kind.starts_with("CUDA") ||
      spec.kind.starts_with("Vulkan") || spec.kind.starts_with("RPC")) {
    throw std::invalid_argument(fmt::format("{} To test a device of ggml, add --ggml-dir DIR",
                                            unknown_name("backend", spec.kind, kinds).what()));
  }
  index_of_name("backend", spec.kind, kinds);
  require(spec.kind != "ggml" || has_ggml, "-b {} needs --ggml-dir, the folder that holds libggml",
          text);
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t equals = parts[i].find('=');
    require(equals != std::string_view::npos,
            "backend option '{}' is not key=value; for several backends, repeat -b", parts[i]);
    const std::string_view key = parts[i].substr(0, equals);
    require(spec.options.emplace(key, parts[i].substr(equals + 1)).second,
            "backend option {} is given twice", key);
  }
  return spec;
}

std::string BackendSpec::text() const {
  std::string result = name();
  for (const auto& [key, value] : options) result += fmt::format(",{}={}", key, value);
  return result;
}

bool BackendSpec::is_remote() const {
  return kind == "ggml" && ("+" + device).find("+RPC") != std::string::npos;
}

bool BackendSpec::is_scheduled() const {
  return kind == "ggml" && (device.find('+') != std::string::npos || options.contains("parallel"));
}

std::vector<BackendSpec> BackendSpec::members() const {
  std::vector<std::string> devices;
  boost::split(devices, device, boost::is_any_of("+"));
  std::vector<BackendSpec> all;
  for (const std::string& name : devices) {
    require(!name.empty(), "-b {}: a device's name is missing; two are joined as in CUDA0+CPU",
            device);
    BackendSpec& member = all.emplace_back(BackendSpec{kind, name, {}});
    for (const char* key : {"like", "features"}) {
      if (member.is_remote() && options.contains(key)) member.options[key] = options.at(key);
    }
  }
  return all;
}

void BackendSpec::allow_options(const std::vector<std::string>& known) const {
  for (const auto& [key, value] : options) index_of_name(kind + " option", key, known);
}

std::vector<double> BackendSpec::numbers(const std::string& key, double min, double max) const {
  const auto found = options.find(key);
  if (found == options.end()) return {};
  std::string list = found->second;
  std::ranges::replace(list, '/', ',');
  std::vector<double> values;
  for (const std::string_view item : split_list(list)) {
    values.push_back(with_context(key, [&] { return parse_real(item); }));
    require(values.back() >= min && values.back() <= max, "{} must be from {} to {}", key, min,
            max);
  }
  require(!values.empty(), "{} needs a value", key);
  return values;
}

std::vector<int> BackendSpec::integers(const std::string& key, int min, int max) const {
  std::vector<int> values;
  for (const double value : numbers(key, min, max)) {
    require(value == std::floor(value), "{} must be a whole number", key);
    values.push_back(static_cast<int>(value));
  }
  return values;
}

int BackendSpec::integer(const std::string& key, int min, int max, int fallback) const {
  const std::vector<int> values = integers(key, min, max);
  require(values.size() <= 1, "{} takes one value", key);
  return values.empty() ? fallback : values[0];
}

std::vector<double> BackendSpec::shares() const {
  std::vector<double> values = numbers("split", 0, 1e9);
  require(values.empty() || std::ranges::max(values) > 0, "split needs a share above zero");
  return values;
}

}  // namespace test_ops
