#include "harness/samples/evaluator.hpp"

#include <fmt/core.h>

#include "harness/expectations/loosening.hpp"
#include "harness/reproducer/checks.hpp"
#include "harness/samples/assess.hpp"
#include "harness/samples/batch_runs.hpp"
#include "harness/samples/case_on_backend.hpp"
#include "harness/samples/comparison.hpp"
#include "harness/samples/dump.hpp"
#include "harness/samples/intermediates.hpp"
#include "harness/samples/run_facts.hpp"
#include "harness/samples/tiled/tiled_sample.hpp"
#include "harness/samples/timing.hpp"
#include "harness/stop.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/memory/staging.hpp"
#include "reference/blas.hpp"
#include "reference/copies.hpp"
#include "reference/reference.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {

class Evaluator::TaskRun {
 public:
  TaskRun(Evaluator& evaluator, const Task& task, TaskObserver& observer)
      : evaluator_(evaluator),
        settings_(evaluator.settings_),
        backend_(*evaluator.backend_, evaluator.access_, observer),
        task_(task),
        observer_(observer) {
    if (ggml::peer::is_opaque(task.subject)) comparison_.emplace(task, settings_);
  }

  void run() {
    try {
      std::string refusal = comparison_ ? comparison_->refusal(evaluator_.info_, evaluator_.codecs_)
                                        : cannot_judge(task_.subject, evaluator_.codecs_);
      if (refusal.empty()) backend_.call(0, [&](Backend& backend) { refusal = consult(backend); });
      if (!refusal.empty()) return finish_rest({.status = Status::unsupported, .reason = refusal});
      if (task_.job == Job::ask_support) return finish_rest({});
      run_batches();
    } catch (const std::bad_alloc&) {
      backend_.call(0, &Backend::give_memory_back);
      finish_rest({.status = Status::skipped,
                   .reason = fmt::format("too little memory for {} MiB of tensors",
                                         graph_of(task_.subject).on_device().bytes() >> 20)});
    } catch (const KernelFailure& failure) {
      finish_rest(outcome_of(failure));
    } catch (const ConstructorChanged& change) {
      finish_rest({.status = Status::unsupported,
                   .reason = change.what(),
                   .extra = {{"changed_constructor", change.op}}});
    } catch (const Declined& refusal) {
      finish_rest({.status = Status::unsupported, .reason = refusal.what()});
    }
  }

 private:
  static bool has_outputs(const Outcome& outcome) {
    return outcome.kind != "error" && outcome.kind != "crash";
  }

  std::string consult(Backend& backend) {
    std::string refusal = backend.unsupported(task_.subject);
    if (refusal.empty() && !evaluator_.info_.arranges_memory && graph_of(task_.subject).staging)
      refusal = "only ggml's backends take a TRANSFER, or this value of memory";
    if (!refusal.empty() || task_.job == Job::ask_support) return refusal;
    placement_ = backend.placement(task_.subject);
    declared_contract_ = backend.declared_contract(task_.subject);
    return {};
  }

  Tolerance find_tolerance() const {
    if (settings_.threshold) return {settings_.threshold, {}};
    Tolerance tolerance = evaluator_.rules_.find(evaluator_.info_.traits, task_.subject);
    if (!(tolerance.lenient || tolerance.unruled) || declared_contract_.empty()) return tolerance;
    return {std::nullopt, {evaluator_.rules_.contract(declared_contract_)}};
  }

  /// The case is released before its last result is sent, so that a death in doing so is its own.
  void finish(std::vector<Outcome> outcomes) {
    done_ += std::ssize(outcomes);
    if (done_ == std::ssize(task_.draws)) backend_.release();
    const double seconds = std::exchange(clock_, {}).seconds();
    for (Outcome& outcome : outcomes)
      outcome.seconds = seconds / static_cast<double>(outcomes.size());
    observer_.finished(std::move(outcomes));
  }

  void finish_rest(const Outcome& outcome) {
    finish(std::vector(task_.draws.size() - done_, outcome));
  }

  void run_batches() {
    tolerance_ = find_tolerance();
    const Graph graph = graph_of(task_.subject);
    const bool runs_alone = graph.earlier || graph.staging || !placement_.schedules.empty();
    arena_.emplace(graph, placement_,
                   runs_alone ? 1 : std::min(task_.batch, std::ssize(task_.draws)));
    runs_.emplace(backend_, criteria(), settings_, evaluator_.codecs_, *arena_, placement_,
                  comparison_ ? &*comparison_ : nullptr);
    std::optional<GuardedImage> image;
    while (done_ < std::ssize(task_.draws)) {
      if (task_.draws[done_].profile == Profile::tiled && takes_tiles()) {
        finish({judge_tiled()});
        continue;
      }
      if (!image) image.emplace(make_image());
      if (task_.job >= Job::reproduce) return reproduce(*image);
      finish(run_batch(*image));
    }
  }

  bool takes_tiles() const { return task_.job <= Job::launch && settings_.dump_dir.empty(); }

  Outcome judge_tiled() {
    const Criteria own = criteria();
    TiledSample sample(own, *arena_, evaluator_.codecs_, task_.draws[done_]);
    Outcome outcome;
    for (int round = 0; round < runs_->rounds() && !is_failure(outcome.status); ++round) {
      // Some backends reorder weights once, and never expect them to be set again.
      backend_.release();
      outcome = sample.run(backend_, threads(), settings_.jobs);
    }
    runs_->heed_sanitizer(outcome);
    annotate(std::span(&outcome, 1));
    return outcome;
  }

  std::vector<Outcome> run_batch(const GuardedImage& image) {
    const std::vector<Sample> samples = draw_batch(image);
    const std::string dump = settings_.dump_dir.empty() ? "" : dump_sample(samples[0], image);
    std::vector<Outcome> outcomes = runs_->judge(samples, image, threads());
    for (int64_t slot = 0; slot < std::ssize(samples); ++slot)
      outcomes[slot].digest = image.input_digest(slot);
    annotate(outcomes);
    if (!dump.empty()) {
      if (has_outputs(outcomes[0]))
        dump_output(dump, evaluator_.info_.traits.name, samples[0].operands.outputs,
                    image.output(0, evaluator_.codecs_));
      outcomes[0].extra["dump"] = dump;
    }
    if (backend_.follows_abort()) runs_->mark_steady_failures(outcomes, samples, image, threads());
    all_passed_ = all_passed_ && outcomes[0].status == Status::pass;
    if (is_timed(task_.job) && all_passed_ && done_ + 1 == std::ssize(task_.draws))
      outcomes[0].extra["timing"] = time(samples[0]);
    return outcomes;
  }

  GuardedImage make_image() {
    // A smaller copy takes no longer than asking the backend.
    constexpr int64_t least_bytes = 256 << 10;
    GuardedImage::Memory before;
    GuardedImage::Memory after;
    if (!evaluator_.info_.on_host && arena_->bytes() >= least_bytes) {
      backend_.call(0, [&](Backend& backend) {
        before = backend.image_memory(arena_->bytes());
        after = backend.image_memory(arena_->bytes());
      });
    }
    return GuardedImage(*arena_, std::move(before), std::move(after));
  }

  std::vector<Sample> draw_batch(const GuardedImage& image) {
    std::vector<Sample> samples;
    for (int64_t slot = 0; slot < arena_->slots && done_ + slot < std::ssize(task_.draws); ++slot) {
      const Draw draw = task_.draws[done_ + slot];
      const bool same_key = slot > 0 && samples.back().draw.profile == draw.profile;
      const uint64_t key =
          same_key ? samples.back().key : sample_key(task_.seed, task_.subject, draw.profile);
      samples.push_back(
          {image.operands(slot), evaluator_.codecs_, draw, key, evaluator_.model_.get()});
      if (comparison_) {
        samples.back().compared = &comparison_->draw(samples.back(), slot);
        tolerance_ = {comparison_->limit(), {}};
      }
      draw_inputs(task_.subject, samples.back(), evaluator_.capture_);
      const auto& staging = arena_->graph.staging;
      if (staging && staging->copies > 1 && !last_copy_stands_alone(arena_->graph, samples.back()))
        throw Declined("its slices depend on one another, so the last cannot be judged alone");
      if (task_.pattern.period > 0 || task_.job >= Job::reproduce)
        fillings_ =
            apply_pattern(task_.pattern, arena_->graph, image.operands(slot), evaluator_.codecs_);
    }
    return samples;
  }

  Criteria criteria() const {
    return {task_,
            tolerance_,
            evaluator_.rules_.contracts,
            settings_.reference,
            {},
            evaluator_.info_.indexes_as_arrays};
  }

  void reproduce(const GuardedImage& image) {
    const std::vector<Sample> samples = draw_batch(image);
    Reproduction shown{.fillings = fillings_,
                       .earlier_fillings = runs_->earlier_fillings(),
                       .threads = threads(),
                       .rounds = runs_->rounds()};
    if (task_.job == Job::reproduce_hang)
      shown.timeout_seconds = static_cast<int>(std::ceil(settings_.timeout_seconds));
    Outcome outcome =
        task_.job == Job::reproduce ? runs_->judge(samples, image, threads())[0] : Outcome{};
    if (outcome.extra.contains(intermediates_kept_key)) {
      backend_.release();
      return evaluator_.run(with_intermediates(task_), observer_);
    }
    if (task_.job == Job::reproduce && has_outputs(outcome)) {
      shown.schedule = runs_->schedule();
      check_what_failed(criteria(), samples[0], image, shown);
    } else {
      check_a_spread(criteria(), samples[0], shown);
    }
    require_writable_size(shown);
    backend_.call(0, [&](Backend& backend) {
      const Reproducer made = backend.reproducer(*arena_, shown);
      outcome.extra.update({{"source", made.source}, {"compiler", made.compiler_arguments}});
    });
    finish({outcome});
  }

  std::string dump_sample(const Sample& sample, const GuardedImage& image) const {
    return dump_inputs(settings_.dump_dir, task_.subject, sample, image.input_digest(0),
                       reference_output(task_.subject, sample, settings_.reference));
  }

  int threads() const { return threads_for(evaluator_.info_, task_, task_.draws[done_]); }

  void annotate(std::span<Outcome> outcomes) {
    const RunFacts facts{evaluator_.info_,    evaluator_.codecs_,     evaluator_.tolerances_digest_,
                         task_.subject,       arena_->graph,          tolerance_.lenient,
                         backend_.prepared(), backend_.take_kernels()};
    for (int64_t slot = 0; slot < std::ssize(outcomes); ++slot)
      facts.add_to(outcomes[slot], task_.job == Job::judge_briefly && done_ + slot > 0);
  }

  Json time(const Sample& passed) {
    const TimedSample timed(task_, placement_, passed, evaluator_.capture_);
    Json timing;
    backend_.call(1, [&](Backend& backend) {
      if (!evaluator_.copy_bandwidth_) evaluator_.copy_bandwidth_ = backend.copy_bandwidth();
      timing = timed.time_on(backend, threads(), settings_);
    });
    if (*evaluator_.copy_bandwidth_ > 0)
      timing["copy_gb_per_s"] = *evaluator_.copy_bandwidth_ / 1e9;
    return timing;
  }

  Evaluator& evaluator_;
  const RunSettings& settings_;
  CaseOnBackend backend_;
  const Task& task_;
  TaskObserver& observer_;

  Placement placement_;
  std::string declared_contract_;
  Tolerance tolerance_;
  std::optional<Arena> arena_;
  std::optional<Comparison> comparison_;
  std::optional<BatchRuns> runs_;
  std::vector<Filling> fillings_;
  Stopwatch clock_;
  int64_t done_ = 0;
  bool all_passed_ = true;
};

Evaluator::Evaluator(const BackendSpec& spec, RunSettings settings, const BackendOpener& open)
    : settings_(std::move(settings)),
      rules_(load_rules(settings_.tolerances_text, settings_.tolerances_path)),
      tolerances_digest_(tolerances_digest(settings_)) {
  // A library built with -ffast-math sets its mode as it is loaded.
  access_.in_its_float_mode([&] {
    backend_ = open(spec, settings_.backend);
    info_ = backend_->info();
  });
  start_naming_kernels(settings_.kernel_naming, info_);
  backend_->lend_codecs(codecs_);
  reserve_blas_buffers(threads());
  if (!settings_.capture_path.empty()) capture_ = Capture::read(settings_.capture_path);
  if (!settings_.model_path.empty()) {
    access_.in_its_float_mode(
        [&] { model_ = open_model(settings_.model_path, settings_.backend); });
  }
}

Evaluator::~Evaluator() = default;

void Evaluator::run(const Task& task, TaskObserver& observer) {
  TaskRun(*this, task, observer).run();
}

}  // namespace test_ops
