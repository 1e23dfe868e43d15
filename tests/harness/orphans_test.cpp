#include "harness/workers/processes/orphans.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace test_ops {
namespace {

/// Whether a child is still there after kill_orphans, if its thread ends `delay` after forking.
bool outlives_its_thread(std::chrono::microseconds delay) {
  std::atomic<pid_t> child = 0;
  std::thread forker([&] {
    const pid_t forked = fork();
    if (forked == 0) {
      for (;;) pause();
    }
    child = forked;
    const auto end = std::chrono::steady_clock::now() + delay;
    while (std::chrono::steady_clock::now() < end) {
    }
  });
  while (child == 0) std::this_thread::yield();
  kill_orphans(Orphans::all);
  forker.join();
  return child < 0 || (kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child);
}

[[noreturn]] void exit_with_count_of_survivors() {
  adopt_orphans();
  int survivors = 0;
  for (int delay = 0; delay < 200; ++delay)
    survivors += outlives_its_thread(std::chrono::microseconds(delay)) ? 1 : 0;
  _exit(survivors);
}

TEST(Orphans, AreFoundWhileTheThreadThatForkedThemEnds) {
  EXPECT_EXIT(exit_with_count_of_survivors(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace test_ops
