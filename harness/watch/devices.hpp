#pragma once

#include "backends/ggml/watch/wire.hpp"
#include "harness/plan/targets/target.hpp"

namespace test_ops::watch {

/// The devices that a program uses, as -b would name them, and the types that its ggml has.
class Devices {
 public:
  /// `like` names the backend behind RPC, and may be empty. `found` hears of each device when it is
  /// first used.
  Devices(RunSettings settings, std::string like, std::function<void(const Target&)> found)
      : settings_(std::move(settings)), like_(std::move(like)), found_(std::move(found)) {}

  /// Its runner has only a profile, so that it holds no memory of the device.
  const Target& target_of(const std::string& library, const Location& location);
  /// With the library's own decoder for each of these types that we have none for.
  const Codecs& codecs_for(const Target& target, const Types& types);

 private:
  RunSettings settings_;
  std::string like_;
  std::function<void(const Target&)> found_;
  std::map<std::array<std::string, 3>, Target> targets_;
  std::unique_ptr<Backend> lender_;
  /// Two, since other threads may be reading the first when the second is filled.
  Codecs codecs_;
  Codecs with_lent_;
};

}  // namespace test_ops::watch
