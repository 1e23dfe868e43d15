#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

#include "backends/arena.hpp"
#include "backends/reproduction.hpp"
#include "backends/spec.hpp"
#include "ops/cases/case.hpp"
#include "tolerances/rules/rules.hpp"

namespace test_ops {

/// The backend cannot start: no driver, no such device.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A case went wrong, and the backend can go on. Lack of memory is std::bad_alloc, and any other
/// exception ends the worker.
struct KernelFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The backend reported an error.
struct ErrorStatus : KernelFailure {
  using KernelFailure::KernelFailure;
};

/// The backend failed an assertion, which would have ended a program, and has started afresh.
struct Aborted : KernelFailure {
  using KernelFailure::KernelFailure;
};

/// Only on running a case did the backend find that it does not take it.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline constexpr const char* needs_whole_tensors =
    "the backend takes these tensors only whole, and tiled data comes in parts; try --data exact";

/// ggml builds a node otherwise than we know, so nothing can be said of its kernel.
struct ConstructorChanged : Declined {
  ConstructorChanged(std::string_view of_op, const std::string& how) : Declined(how), op(of_op) {}

  /// The name of an operator.
  std::string_view op;
};

struct BackendInfo {
  BackendTraits traits;
  std::string description;
  /// Versions and paths, for the records.
  std::map<std::string, std::string> details;
  /// SMs or threads.
  int64_t parallel_units = 0;
  /// A host backend runs in several processes; a device gets one, fed by several threads.
  bool on_host = true;
  /// Of a device; 0 on the host, or if unknown.
  int64_t memory_bytes = 0;
  /// Whether it takes any value of the key `memory`, and runs a graph as its staging says.
  bool arranges_memory = false;
  /// Those whose suites it is given; empty for all.
  std::vector<std::string> ops{};
  /// Those that its library has, whether or not we do.
  std::vector<std::string> library_ops{};
  /// For a backend that runs on host threads: groups of counts, which take turns from sample to
  /// sample. The very first count is the usual one.
  std::vector<std::vector<int>> thread_counts{};
  /// For a batch of small samples.
  int batch_threads = 0;
  /// The values of its option `weights` that put them in each of its extra buffer types.
  std::vector<std::string> extra_buffers{};
  /// Those of its library for which neither of us has a codec that we can use.
  std::vector<std::string> untested_types{};
  /// The functions of its library that set a parameter of an op, and that we never call.
  std::vector<std::string> untested_setters{};
  /// The ops whose plainest case meets a changed constructor.
  std::vector<std::string> changed_ops{};
  /// By their numbers in its library, which the names of its kernels hold.
  std::vector<std::string> type_names{};
  /// Whether it takes every case, and dies on those that it lacks.
  bool claims_any_op = false;
  /// Whether it can tell that it lacks a case only as it runs it.
  bool declines_late = false;
  /// Whether its users index an output as an array, outermost dimension first.
  bool indexes_as_arrays = false;
  /// Whether it may bring a CUPTI of its own, as PyTorch does. A process can have only one.
  bool has_own_cupti = false;
  Scheduling scheduling = Scheduling::none;
  /// Why its samples do not name their CUDA kernels, if they were meant to.
  std::string why_kernels_are_unnamed{};

  SuiteRequest suite_request(SuiteSize size, Types types) const {
    return {size,    std::move(types), parallel_units, arranges_memory,
            on_host, memory_bytes,     scheduling};
  }
  bool is_cuda() const { return traits.family == "cuda" || traits.family == "ggml:CUDA"; }
  /// A user's code with device memory may launch CUDA kernels too.
  bool may_be_cuda() const {
    return is_cuda() || (!on_host && (traits.family == "plugin" || traits.family == "python"));
  }
  /// Such a backend takes any op that the user names, and `ops` is at most a guess.
  bool is_one_function() const { return std::ranges::count(traits.features, "one-function") > 0; }
};

/// How timed launches follow one another. A dependent one reads nothing until the last has ended.
enum class Launches { back_to_back, dependent };

/// A case with its memory and its graph, ready for any number of samples.
class Prepared {
 public:
  virtual ~Prepared() = default;

  /// `image` is the first slots of the arena, guard bands included.
  virtual void upload(std::span<const std::byte> image) = 0;
  /// Runs the op on the first `slots` slots, `repeats` times over, and waits for it.
  virtual void run(int64_t slots, int64_t repeats) = 0;
  virtual void download(std::span<std::byte> image) = 0;

  // For an arena of one slot that is too large for an image. These may throw Declined.
  virtual void upload_part(int64_t /*offset*/, std::span<const std::byte> /*bytes*/) {
    throw Declined(needs_whole_tensors);
  }
  virtual void download_part(int64_t /*offset*/, std::span<std::byte> /*bytes*/) {
    throw Declined(needs_whole_tensors);
  }

  /// Runs the graph's earlier one on this image, often enough for a backend to remember it.
  virtual void run_earlier(std::span<const std::byte> /*image*/) {}
  /// For a backend that can let one launch begin its work while the last one ends.
  virtual void begin_timing(Launches /*launches*/) {}
  /// For a backend that lists thread counts.
  virtual void use_threads(int /*count*/) {}
  /// For one whose Placement lists schedules.
  virtual void use_schedule(size_t /*index*/) {}

  /// The kernel that ran, if the backend knows.
  virtual std::string path() const { return {}; }
  /// Storages that live outside the arena, so that no guard band or read-back covers them.
  virtual std::vector<std::string> unguarded() const { return {}; }
};

/// Used by one thread at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual BackendInfo info() const = 0;
  /// Adds codecs for the types that only the backend knows.
  virtual void lend_codecs(Codecs& /*codecs*/) const {}
  /// Why it cannot run the case; empty if it can. It may throw Declined instead.
  virtual std::string unsupported(const Case& subject) = 0;
  virtual Placement placement(const Case& /*subject*/) { return {}; }
  /// Host memory for an image of an arena, which makes copies to and from the device faster; null
  /// if it has none of that size. Any thread may drop it.
  virtual std::shared_ptr<std::byte[]> image_memory(int64_t /*bytes*/) { return nullptr; }
  /// Frees what it keeps from earlier cases only to be quick, since one has lacked memory.
  virtual void give_memory_back() {}

  /// `arena` outlives the result.
  virtual std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) = 0;
  /// Bytes read and written a second by a large copy within the device; 0 if unknown.
  virtual double copy_bandwidth() { return 0; }
  /// Replaces the lenient tolerance, for a backend that declares its own contract.
  virtual std::string declared_contract(const Case& /*subject*/) { return {}; }
  /// A program that runs the arena's graph without test-ops. Throws std::invalid_argument.
  virtual Reproducer reproducer(const Arena& /*arena*/, const Reproduction& /*shown*/) {
    throw std::invalid_argument("only a ggml backend can write a reproducer");
  }
};

/// Throws std::invalid_argument for a bad spec, and otherwise Unavailable.
std::unique_ptr<Backend> open_backend(const BackendSpec& spec, const BackendSettings& settings);

using BackendOpener = std::function<decltype(open_backend)>;

/// The cases that a file gives, and a line for each kind of thing in it that gives none.
struct FoundCases {
  std::vector<Case> cases;
  std::vector<std::string> left_out;
};

// These read files that only ggml can, and throw like open_backend.
std::unique_ptr<const WeightSource> open_model(const std::string& path,
                                               const BackendSettings& settings);
FoundCases cases_of_model(const std::string& path, const BackendSettings& settings);
FoundCases cases_of_graph_file(const std::string& path, const BackendSettings& settings);

/// The names that -b takes for the devices of one kind. Throws like open_backend.
std::vector<std::string> device_names(const std::string& kind, const BackendSettings& settings);

}  // namespace test_ops
