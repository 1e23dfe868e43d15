#include "backends/ggml/running/rival.hpp"

#include <atomic>
#include <future>

namespace test_ops::ggml {
namespace {

Target on_queue(Target target, DeviceQueue& queue) {
  target.queue = &queue;
  target.all_threads = nullptr;
  return target;
}

class ContendedGraph final : public Prepared {
 public:
  ContendedGraph(const Target& target, Device* device, const Arena& arena)
      : queue_(*target.library, device),
        judged_(prepare_graph(target, arena)),
        rival_(prepare_graph(on_queue(target, queue_), arena)) {
    if (target.set_threads != nullptr) target.set_threads(queue_.get(), 1);
  }

  void upload(std::span<const std::byte> image) override {
    judged_->upload(image);
    rival_->upload(image);
  }

  void run(int64_t slots, int64_t repeats) override {
    std::atomic_flag has_started;
    std::atomic_flag has_ended;
    std::future<void> rival = std::async(std::launch::async, [&] {
      has_started.test_and_set();
      while (!has_ended.test()) rival_->run(slots, 1);
    });
    // The future waits for the thread, even if the judged graph throws.
    std::shared_ptr<void> stop(nullptr, [&](void* /*nothing*/) { has_ended.test_and_set(); });
    // Spinning keeps this core, so that the rival takes another.
    while (!has_started.test()) {
    }
    judged_->run(slots, repeats);
    stop.reset();
    rival.get();
  }

  void download(std::span<std::byte> image) override { judged_->download(image); }
  void use_threads(int count) override { judged_->use_threads(count); }
  std::vector<std::string> unguarded() const override { return judged_->unguarded(); }

 private:
  DeviceQueue queue_;
  std::unique_ptr<Prepared> judged_;
  std::unique_ptr<Prepared> rival_;
};

}  // namespace

std::unique_ptr<Prepared> prepare_with_rival(const Target& target, Device* device,
                                             const Arena& arena) {
  return std::make_unique<ContendedGraph>(target, device, arena);
}

}  // namespace test_ops::ggml
