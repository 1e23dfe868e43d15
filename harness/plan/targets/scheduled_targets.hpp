#pragma once

#include "harness/plan/selection/selection.hpp"
#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// Programs run a device under ggml's scheduler, and several of a kind together. This starts those
/// forms of the targets that are plain devices of ggml, each with the selection's graphs. One that
/// cannot start gets a note.
std::vector<Target> start_scheduled_targets(const std::vector<Target>& targets,
                                            const Selection& selection,
                                            std::vector<std::string>& notes);

}  // namespace test_ops
