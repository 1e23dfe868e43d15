#include "harness/watch/ordered_work.hpp"

#include <utility>
// Boost 1.74 needs <utility> first.
#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "backends/system/system.hpp"

namespace test_ops::watch {

struct OrderedWork::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

OrderedWork::OrderedWork() : pool_(std::make_unique<Pool>(usable_cores())) {}

OrderedWork::~OrderedWork() = default;

void OrderedWork::add(size_t bytes, std::function<Finish()> job) {
  constexpr size_t most_bytes = 256 << 20;
  constexpr size_t most_jobs = 4096;
  while ((bytes_ + bytes > most_bytes || jobs_.size() >= most_jobs) && finish_one()) continue;
  std::packaged_task<Finish()> task([job = std::move(job)] {
    // The program's threads spin at each barrier, so one that has to wait holds up all.
    [[maybe_unused]] thread_local const bool yields = (lower_thread_priority(), true);
    return job();
  });
  bytes_ += bytes;
  jobs_.push_back({bytes, boost::asio::post(*pool_, std::move(task))});
}

void OrderedWork::add_finished(Finish finish) {
  std::promise<Finish> done;
  done.set_value(std::move(finish));
  jobs_.push_back({0, done.get_future()});
}

void OrderedWork::finish_ready() {
  while (!jobs_.empty() &&
         jobs_.front().finish.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    finish_one();
}

bool OrderedWork::finish_one() {
  if (jobs_.empty()) return false;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  bytes_ -= job.bytes;
  job.finish.get()();
  return true;
}

}  // namespace test_ops::watch
