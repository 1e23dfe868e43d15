#pragma once

#include <sys/types.h>

// The processes that a backend starts. They become the program's children when their parents end,
// whatever group or session they have moved to, so none outlives the run.
namespace test_ops {

/// Call it once, before any backend starts. The children that the program has by then are spared.
void adopt_orphans();

/// Keeps kill_orphans from a worker, until kill_child.
void spare_child(pid_t child);
/// Kills it, waits for it, and returns its wait status.
int kill_child(pid_t child);

/// `of_workers` leaves those in the program's own group, which a backend in this process may need.
enum class Orphans { of_workers, all };
void kill_orphans(Orphans which);

}  // namespace test_ops
