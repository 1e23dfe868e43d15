#include "harness/plan/targets/extra_buffers.hpp"
#include "harness/workers/processes/process.hpp"
#include "tools/commands/commands.hpp"
#include "tools/run_record.hpp"

namespace test_ops {

int backends_command(const Options& options) {
  options.reports.check();
  const bool has_ggml = !options.settings.backend.ggml_dir.empty();
  std::vector<Record> devices;
  const auto describe = [&](const std::string& name) {
    const Target target = Target::start(BackendSpec::parse(name, has_ggml), options.settings);
    devices.push_back(target.description());
    for (const BackendSpec& spec : extra_buffer_specs(target))
      devices.push_back(Target::start(spec, options.settings).description());
  };
  const auto describe_all = [&](const std::string& kind) {
    try {
      for (const Json& name : ask_worker({Role::list_devices, {kind, "", {}}, options.settings}))
        describe(name);
    } catch (const Unavailable& error) {
      devices.push_back({{"backend", kind}, {"problem", error.what()}});
    }
  };
  for (const std::string& name : options.backends) describe(name);
  if (options.backends.empty()) {
    describe_all("cuda");
    describe("cpu");
    if (has_ggml) describe_all("ggml");
  }

  Reports reports(options.reports, new_run_record(options, 0), 0);
  for (const Record& device : devices) {
    Record record = {{"type", "device"}};
    record.update(device);
    reports.add(std::move(record));
  }
  const bool named_one_missing =
      !options.backends.empty() &&
      std::ranges::any_of(devices, [](const Record& one) { return one.contains("problem"); });
  return std::max(reports.finish(), named_one_missing ? exit_nothing_tested : exit_passed);
}

}  // namespace test_ops
