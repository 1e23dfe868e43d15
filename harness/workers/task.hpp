#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "harness/json.hpp"
#include "harness/reproducer/plain_inputs.hpp"
#include "ops/cases/case.hpp"
#include "reference/values.hpp"

namespace test_ops {

enum class Status { pass, fail, crash, timeout, known, unsupported, skipped, inconclusive };

const std::string& status_name(Status status);
Status status_named(std::string_view name);

inline bool is_failure(Status status) {
  return status == Status::fail || status == Status::crash || status == Status::timeout;
}

/// The values of a failure's `kind`.
const std::vector<std::string>& failure_kinds();

enum class Job {
  judge,
  /// Judge, but spend nothing on what only a person would read.
  judge_briefly,
  /// Run, to see which kernels are launched. Only a death or an error fails.
  launch,
  ask_support,
  /// Judge, and time the kernel if it passed.
  time_warm,
  time_cold,
  /// List the contracts that each sample keeps.
  list_contracts,
  /// Judge, and write a program that shows the failure.
  reproduce,
  /// Write it without running the sample, which kills the backend or never ends.
  reproduce_crash,
  reproduce_hang
};

inline bool is_timed(Job job) {
  return job == Job::time_warm || job == Job::time_cold;
}

/// Some samples of one case, which run in order through one allocation.
struct Outcome;

struct Task {
  Case subject;
  uint64_t seed = 0;
  std::vector<Draw> draws;
  Job job = Job::judge;
  /// Samples handed to the backend at once.
  int64_t batch = 1;
  InputPattern pattern{};
  /// Where its result goes among those of a run, if tasks are not started in that order. The
  /// runner takes it away, so that a finished task can be run again.
  std::optional<int64_t> number{};
  /// Whether a known fault may end its worker. This stays within the program.
  bool may_be_fatal = false;
  /// Whether a failure is a known one, and so needs no second try. Likewise.
  std::function<bool(const Task&, Draw, const Outcome&)> expects{};
  /// Why the samples after these outcomes need not run; mostly empty. Likewise.
  std::function<std::string(const Task&, const std::vector<Outcome>&)> reason_to_skip{};
};

struct Outcome {
  Status status = Status::pass;
  /// NaN where there is none.
  double nmse = NAN;
  double threshold = NAN;
  double typical = NAN;
  /// Of the inputs; 0 if they were not drawn.
  uint64_t digest = 0;
  /// The host's time for the whole sample: its inputs, the kernel and the verdict.
  double seconds = 0;
  /// The host threads that it ran on; 0 for a backend that has no such choice.
  int threads = 0;
  std::string contract{};
  std::string path{};
  std::string kind{};
  std::string reason{};
  /// Rarer fields, which go into the record as they are.
  Json extra{};
  /// As in its verdict. This stays within the worker.
  bool blurred = false;
};

/// The key in `extra` of a failure that came twice in a worker whose backend had aborted before.
inline constexpr const char* after_abort_key = "after_abort";

/// The reason of a crash whose own message only the server's output has.
inline constexpr const char* lost_server_reason =
    "the worker lost its RPC server, whose output says why";

Outcome sanitizer_outcome(const std::string& tool, const std::string& findings);

/// Whether each sample tells which CUDA kernels it launched.
enum class KernelNaming { off, where_possible, required };

/// A member that workers need is also listed in protocol.cpp.
struct RunSettings {
  BackendSettings backend;
  std::string tolerances_path;
  std::string tolerances_text;
  std::optional<double> threshold;
  ReferenceMode reference = ReferenceMode::f32;
  int repeat = 1;
  bool dependent_launches = false;
  KernelNaming kernel_naming = KernelNaming::off;
  std::string dump_dir;
  std::string model_path;
  std::string capture_path;
  /// --tests-from
  std::string peer_program;
  std::string sanitizer;
  int jobs = 1;
  double timeout_seconds = 120;
  bool isolate = true;

  /// For one run of that program, which starts with a list of all its cases.
  double peer_seconds() const { return 60 + timeout_seconds; }
};

/// What a started backend says of itself.
struct BackendProfile {
  BackendInfo info;
  /// The types that have a codec.
  Types types;
};

/// The host threads that a sample runs on; 0 for a backend that has no such choice. It does not
/// depend on the seed, so a fault that needs a certain count fails every run.
int threads_for(const BackendInfo& backend, const Task& task, Draw draw);

/// Roughly the time for one sample, in the units of a case's work.
double sample_cost(const Case& subject);

/// A task that costs more takes seconds.
inline constexpr double long_task_cost = 2e10;

/// Past this many outputs, a sample that is judged row by row is not judged again to explain a
/// failure.
inline constexpr int64_t most_explained_outputs = 1 << 28;

/// Large outputs are, where their op allows it.
bool is_judged_row_by_row(const Task& task, int64_t outputs);

/// The bytes that a task needs on the host, roughly.
int64_t memory_need(const Task& task, bool on_host);

}  // namespace test_ops
