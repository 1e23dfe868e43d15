#include "tools/run_record.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "harness/plan/targets/build_digest.hpp"
#include "harness/records/record_file.hpp"
#include "harness/search/failure.hpp"
#include "harness/version.hpp"
#include "reference/blas.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops {
namespace {

/// Its entry in the run record, with a digest of the code under test.
Json device_entry(const Target& target) {
  Json device = target.description();
  if (!target.runner) return device;
  const std::string digest = build_digest(target.runner->profile().info);
  if (!digest.empty()) device["digest"] = digest;
  return device;
}

}  // namespace

Record new_run_record(const Options& options, uint64_t seed) {
  return {{"type", "run"},
          {"schema", record_schema},
          {"seed", seed_text(seed)},
          {"version", program_version},
          {"commit", program_commit},
          {"command", options.command},
          {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
          {"blas", blas_version()},
          {"devices", Json::array()}};
}

Record run_record(const Options& options, const Plan& plan, const std::vector<Target>& targets,
                  const std::string& planned_work) {
  Record run = new_run_record(options, plan.seed);
  const RunSettings& settings = targets[0].settings;
  std::vector<std::string> profiles;
  for (const Profile profile : plan.profiles) profiles.push_back(profile_name(profile));
  run["options"] = {{"data", profiles},
                    {"sample", plan.first_sample},
                    {"samples", plan.samples},
                    {"threshold", settings.threshold ? Json(*settings.threshold) : Json()},
                    {"reference", settings.reference == ReferenceMode::f64 ? "f64" : "f32"},
                    {"repeat", settings.repeat},
                    {"sanitize", settings.sanitizer}};
  // Shards must agree on all that decides the results, but may keep their files in other places.
  const std::string identity = fmt::format(
      "{} {} {} {} {}{}{}", options.command, run["options"].dump(), settings.tolerances_text,
      options.limit.value_or(-1), options.cold, settings.dependent_launches ? " dependent" : "",
      plan.tests_ranges ? " ranges" : "");
  for (const Target& target : targets) run["devices"].push_back(device_entry(target));
  run["options"].update({{"ggml_dir", settings.backend.ggml_dir},
                         {"tolerances", settings.tolerances_path},
                         {"model", settings.model_path},
                         {"timeout", settings.timeout_seconds}});
  if (!settings.capture_path.empty()) run["options"]["capture"] = settings.capture_path;
  if (!settings.peer_program.empty()) run["options"]["tests_from"] = settings.peer_program;
  if (!settings.backend.rpc_servers.empty()) run["options"]["rpc"] = settings.backend.rpc_servers;
  if (options.bisect) run["options"]["bisect"] = true;
  run["environment"] = ggml_environment();
  run["plan"] = fmt::format("{:016x}", stream_key(0, identity + planned_work));
  if (options.shard) run["shard"] = fmt::format("{}/{}", plan.shard.index + 1, plan.shard.count);
  return run;
}

}  // namespace test_ops
