#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>

namespace test_ops::watch {

/// Does jobs on all cores, beside the program, and finishes them in order on the caller's thread.
class OrderedWork {
 public:
  using Finish = std::function<void()>;

  OrderedWork();
  ~OrderedWork();

  /// The job holds `bytes` until it is finished. This waits while the jobs hold too many.
  void add(size_t bytes, std::function<Finish()> job);
  /// For what needs no work, but must keep its turn.
  void add_finished(Finish finish);
  /// Without waiting.
  void finish_ready();
  /// Waits for the oldest job. Returns false if there was none.
  bool finish_one();

 private:
  struct Pool;
  struct Job {
    size_t bytes;
    std::future<Finish> finish;
  };

  std::unique_ptr<Pool> pool_;
  std::deque<Job> jobs_;
  size_t bytes_ = 0;
};

}  // namespace test_ops::watch
