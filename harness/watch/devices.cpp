#include "harness/watch/devices.hpp"

#include <filesystem>

#include "backends/ggml/remote.hpp"

namespace test_ops::watch {
namespace {

class ProfileOnly final : public Runner {
 public:
  explicit ProfileOnly(BackendProfile profile) : profile_(std::move(profile)) {}
  const BackendProfile& profile() const override { return profile_; }

 private:
  void run_tasks(const TaskSource& /*next*/, const TaskSink& /*finished*/) override {
    throw std::logic_error("a watched device runs only the program's graphs");
  }

  BackendProfile profile_;
};

/// The server takes one client at a time, and the program is that one. The rules need only the
/// version of the library, which its CPU backend tells.
void describe_as_remote(const Location& location, const std::string& like, Target& target,
                        BackendInfo& info) {
  target.spec = {"ggml", std::string(location.device.text()), {}};
  if (!like.empty()) target.spec.options["like"] = like;
  target.settings.backend.rpc_servers = location.server.text();
  std::erase_if(info.traits.features,
                [](const std::string& feature) { return !feature.starts_with("ggml="); });
  info.traits = {target.spec.name(), "ggml:" + ggml::family_like(like), info.traits.features};
  info.description = location.server.text();
}

}  // namespace

const Target& Devices::target_of(const std::string& library, const Location& location) {
  const std::string device(location.device.text());
  const std::string buffer(location.weights_buffer.text());
  if (const auto known = targets_.find({library, device, buffer}); known != targets_.end())
    return known->second;
  RunSettings settings = settings_;
  settings.jobs = 1;
  settings.backend.ggml_dir = std::filesystem::absolute(library).parent_path().lexically_normal();
  const bool is_remote = !location.server.text().empty();
  Target target{{"ggml", is_remote ? "CPU" : device, {}}, settings, nullptr, {}};
  if (!buffer.empty() && device == "CPU")
    target.spec.options["weights"] = buffer == "CPU_REPACK" ? "repack" : buffer;
  try {
    target = Target::start(target.spec, settings);
  } catch (const std::invalid_argument& error) {
    target.problem = error.what();
  }
  if (target.runner) {
    BackendProfile profile = target.runner->profile();
    profile.info.thread_counts.clear();
    if (is_remote) describe_as_remote(location, like_, target, profile.info);
    target.runner = std::make_unique<ProfileOnly>(std::move(profile));
  }
  const bool is_new = std::ranges::none_of(
      targets_, [&](const auto& other) { return other.second.label() == target.label(); });
  if (is_new) found_(target);
  return targets_.emplace(std::array{library, device, buffer}, std::move(target)).first->second;
}

const Codecs& Devices::codecs_for(const Target& target, const Types& types) {
  const auto is_known = [&](const Type& type) { return type.integer() || codecs_.has(type); };
  if (!lender_ && !std::ranges::all_of(types, is_known)) {
    lender_ = open_backend({"ggml", "CPU", {}}, target.settings.backend);
    lender_->lend_codecs(with_lent_);
  }
  return lender_ ? with_lent_ : codecs_;
}

}  // namespace test_ops::watch
