#include "backends/ggml/scheduling/scheduled_run.hpp"

#include <cmath>

#include "backends/ggml/running/prepared.hpp"
#include "backends/ggml/scheduling/scheduler_session.hpp"

namespace test_ops::ggml {
namespace {

using Image = SchedulerSession::Image;

/// Other inputs that are as valid: each of finite f32 values that the scheduler moves is reversed.
Image with_other_inputs(Image image, const Arena& arena, const Schedule& schedule) {
  for (size_t storage = 0; storage < schedule.homes.size(); ++storage) {
    const Layout& layout = arena.graph.storages[storage].layout;
    if (schedule.homes[storage] || layout.type != Type{}) continue;
    const std::span values(reinterpret_cast<float*>(&image[arena.offsets[storage]]),
                           layout.elements());
    if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
      std::ranges::reverse(values);
  }
  return image;
}

/// Each run gets a new scheduler, so that a replay meets the same state.
class ScheduledRun final : public Prepared {
 public:
  ScheduledRun(DeviceGroup& group, const Arena& arena)
      : group_(group), arena_(arena), schedules_(schedules_of(arena.graph, group)) {}

  void use_schedule(size_t index) override { schedule_ = index % schedules_.size(); }
  void upload(std::span<const std::byte> image) override {
    image_.assign(image.begin(), image.end());
  }
  void download(std::span<std::byte> image) override { std::ranges::copy(image_, image.begin()); }

  void run_earlier(std::span<const std::byte> image) override {
    earlier_image_.assign(image.begin(), image.end());
  }

  void begin_timing(Launches /*launches*/) override {
    throw Declined("graphs are not timed under the scheduler");
  }

  void run(int64_t /*slots*/, int64_t /*repeats*/) override {
    const Schedule& schedule = schedules_[schedule_];
    SchedulerSession session(group_, arena_, schedule.pipelined);
    const ComputingScope scope;
    if (arena_.graph.earlier) run_earlier_in(session);
    const Image other = with_other_inputs(image_, arena_, schedule);
    const Pass& judged = schedule.overlaps_graphs ? run_in_pipeline(session, schedule, other)
                                                  : run_again_and_again(session, schedule, other);
    for (const View& output : arena_.graph.outputs) {
      const std::byte* from = judged.results[output.storage].data();
      std::byte* to = &image_[arena_.offsets[output.storage]];
      output.for_each_stretch(
          [&](int64_t offset, int64_t count) { std::copy_n(from + offset, count, to + offset); });
    }
  }

  std::vector<std::string> unguarded() const override {
    std::vector<std::string> names;
    for (const Storage& storage : arena_.graph.storages) names.push_back(storage.name);
    return names;
  }

 private:
  using Pass = SchedulerSession::Pass;

  void run_earlier_in(SchedulerSession& session) {
    const Graph& graph = *arena_.graph.earlier;
    if (earlier_schedules_.empty()) earlier_schedules_ = schedules_of(graph, group_);
    if (earlier_schedules_.empty()) return;
    Pass& pass = session.load(graph, earlier_schedules_[schedule_ % earlier_schedules_.size()],
                              earlier_image_);
    session.allocate(pass);
    for (int round = 0; round < rounds_to_be_remembered; ++round) {
      session.clear(pass, earlier_image_);
      session.start(pass, earlier_image_);
      session.wait();
    }
  }

  const Pass& run_again_and_again(SchedulerSession& session, const Schedule& schedule,
                                  const Image& other) const {
    Pass& pass = session.load(arena_.graph, schedule, image_);
    session.allocate(pass);
    for (int left = schedule.judges_first_run ? 1 : rounds_to_be_remembered; left-- > 0;) {
      session.clear(pass, image_);
      session.start(pass, left > 0 ? other : image_);
      session.wait();
    }
    session.fetch(pass);
    return pass;
  }

  const Pass& run_in_pipeline(SchedulerSession& session, const Schedule& schedule,
                              const Image& other) const {
    std::array<Pass*, 3> passes{};
    for (Pass*& pass : passes) pass = &session.load(arena_.graph, schedule, image_);
    Pass& judged = *passes[1];
    for (Pass* pass : passes) {
      session.allocate(*pass);
      session.start(*pass, pass == &judged ? image_ : other);
      if (pass == &judged) session.fetch(judged);
    }
    session.wait();
    return judged;
  }

  DeviceGroup& group_;
  const Arena& arena_;
  std::vector<Schedule> schedules_;
  std::vector<Schedule> earlier_schedules_;
  size_t schedule_ = 0;
  Image image_;
  Image earlier_image_;
};

}  // namespace

std::unique_ptr<Prepared> prepare_scheduled(DeviceGroup& group, const Arena& arena) {
  return std::make_unique<ScheduledRun>(group, arena);
}

}  // namespace test_ops::ggml
