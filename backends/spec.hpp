#pragma once

#include <map>
#include <string>
#include <vector>

namespace test_ops {

/// The argument of -b: NAME[:DEVICE][,key=value...]. Complaints are std::invalid_argument.
struct BackendSpec {
  std::string kind;
  std::string device;
  std::map<std::string, std::string> options;

  /// With a ggml folder, a name that is none of ours is one of its devices.
  static BackendSpec parse(std::string_view text, bool has_ggml);

  /// Without the options.
  std::string name() const { return device.empty() ? kind : kind + ":" + device; }
  std::string text() const;
  /// Whether it has a device of an RPC server.
  bool is_remote() const;
  /// Whether its graphs run under ggml's scheduler.
  bool is_scheduled() const;
  /// Each of the devices that `+` joins, with the options that describe it.
  std::vector<BackendSpec> members() const;

  void allow_options(const std::vector<std::string>& known) const;
  /// An option's values, which are separated by slashes; empty if it is absent.
  std::vector<double> numbers(const std::string& key, double min, double max) const;
  std::vector<int> integers(const std::string& key, int min, int max) const;
  int integer(const std::string& key, int min, int max, int fallback) const;
  /// The option `split`: shares of rows, not all zero.
  std::vector<double> shares() const;
};

/// What every backend may need besides its spec.
struct BackendSettings {
  std::string ggml_dir;
  /// --rpc: addresses of ggml's RPC servers, separated by commas.
  std::string rpc_servers;
  /// Give each tensor an allocation of its own size, so that a sanitizer sees any access past it.
  bool separate_tensors = false;
  /// Not in the program's own process, where a debugger should see each abort.
  bool may_survive_aborts = false;
};

}  // namespace test_ops
