#pragma once

#include "harness/workers/task.hpp"

// A worker is sent its opening, then tasks. It sends arrays that begin with a Message.
namespace test_ops {

enum class Message {
  /// [ready, the answer to the opening]
  ready,
  /// [bad_input or unavailable, why]
  bad_input,
  unavailable,
  /// [entering, task, samples]
  entering,
  /// [left, whether the backend reported an error]
  left,
  /// [finished, task, outcomes]
  finished
};

/// A worker that serves tasks answers with its backend's profile. The other roles only answer.
enum class Role { serve, list_devices, list_model_cases, list_graph_cases };

struct Opening {
  Role role = Role::serve;
  BackendSpec spec;
  RunSettings settings;
};

Json encode(const Opening& opening);
Json encode(const BackendProfile& profile);
Json encode(const Task& task);
Json encode(const std::vector<Outcome>& outcomes);

Opening decode_opening(const Json& json);
BackendProfile decode_profile(const Json& json);
/// Throws std::invalid_argument for a type that is not among `types`.
Task decode_task(const Json& json, const Types& types);
std::vector<Outcome> decode_outcomes(const Json& json);

/// All that parse: ours, and those of the list.
Types with_known_types(const Types& types);

}  // namespace test_ops
