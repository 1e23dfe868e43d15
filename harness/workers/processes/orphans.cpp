#include "harness/workers/processes/orphans.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "backends/system/system.hpp"

namespace test_ops {
namespace {

bool adopting_orphans = false;

std::set<pid_t>& spared_children() {
  static std::set<pid_t> children;
  return children;
}

/// Asks about each process. The system's lists of each thread's children lose those of a thread
/// that is ending, even one that has been joined.
std::set<pid_t> own_children() {
  std::set<pid_t> children;
  for (const pid_t id : process_ids()) {
    siginfo_t state{};
    if (waitid(P_PID, id, &state, WEXITED | WNOHANG | WNOWAIT) == 0) children.insert(id);
  }
  return children;
}

}  // namespace

void adopt_orphans() {
  // If it is ignored, the system forgets how a worker ended.
  std::signal(SIGCHLD, SIG_DFL);
  // Such as the reader in `test-ops > >(tee log)`.
  spared_children() = own_children();
  adopt_descendants();
  adopting_orphans = true;
}

void spare_child(pid_t child) {
  spared_children().insert(child);
}

int kill_child(pid_t child) {
  spared_children().erase(child);
  int status = 0;
  if (kill(child, SIGKILL) != 0) {
    // It has changed its user, and waiting might never end.
    spare_child(child);
    return status;
  }
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

void kill_orphans(Orphans which) {
  // Each one killed hands us its own children.
  for (bool found = adopting_orphans; found;) {
    found = false;
    for (const pid_t child : own_children()) {
      if (spared_children().contains(child)) continue;
      if (which == Orphans::of_workers && getpgid(child) == getpgrp()) continue;
      kill_child(child);
      found = true;
    }
  }
}

}  // namespace test_ops
