#include "harness/watch/devices.hpp"

#include <filesystem>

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

}  // namespace

const Target& Devices::target_of(const std::string& library, const Location& location) {
  const std::string device(location.device.text());
  const std::string buffer(location.weights_buffer.text());
  if (const auto known = targets_.find({library, device, buffer}); known != targets_.end())
    return known->second;
  RunSettings settings = settings_;
  settings.jobs = 1;
  settings.backend.ggml_dir = std::filesystem::absolute(library).parent_path().lexically_normal();
  Target target{{"ggml", device, {}}, settings, nullptr, {}};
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
    lender_->lend_codecs(codecs_);
  }
  return codecs_;
}

}  // namespace test_ops::watch
