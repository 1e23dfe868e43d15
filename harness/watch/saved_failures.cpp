#include "harness/watch/saved_failures.hpp"

#include <filesystem>

#include "backends/ggml/import/import.hpp"
#include "harness/files.hpp"
#include "harness/samples/captures/capture.hpp"
#include "harness/stop.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"

namespace test_ops::watch {
namespace {

constexpr int most_for_a_case = 2;
constexpr size_t most_captures = 20;

/// `rows` are indices among those that the tensor holds.
void keep_only_rows(CapturedTensor& tensor, const std::vector<int64_t>& rows) {
  const Layout all = tensor.layout();
  std::vector<std::byte> bytes;
  for (int64_t batch = 0; batch < all.rows(); batch += all.shape[1]) {
    for (const int64_t row : rows) {
      const auto start = tensor.bytes.begin() + all.row_offset(batch + row);
      bytes.insert(bytes.end(), start, start + all.strides[1]);
    }
  }
  std::vector<int64_t> indices;
  for (const int64_t row : rows)
    indices.push_back(picked_coordinates({0, row, 0, 0}, tensor.picks)[1]);
  tensor.picks[1] = indices;
  tensor.bytes = bytes;
}

Capture capture_of(const Window& window, const Judgement& judgement) {
  const WindowCase& form = *judgement.form;
  Capture capture{case_text(form.real), window.location.threads, {}, {}};
  const bool packed = packs_tables(window, form.likeness);
  for (const Piece& piece : window.pieces) {
    const SeenTensor& seen = window.tensors[piece.tensor];
    if (seen.role != SeenTensor::Role::operand || piece.is_update) continue;
    CapturedTensor tensor{ggml::name_at(window.tensors, piece.tensor), seen.layout().type,
                          operand_shape(window, piece.tensor, form.likeness), piece.picks,
                          packed ? renumbered(window, piece) : piece.bytes};
    for (size_t axis = 0; axis < tensor.picks.size(); ++axis) {
      if (std::ssize(tensor.picks[axis]) == tensor.shape[axis]) tensor.picks[axis].clear();
    }
    const bool is_weights = std::ranges::any_of(window.tensors, [&](const SeenTensor& node) {
      const Operator* op =
          node.role == SeenTensor::Role::node ? find_operator(node.op.text()) : nullptr;
      return op != nullptr && op->multiplies() && node.sources[0] == piece.tensor &&
             node.sources[1] != piece.tensor && node.shape[0] == window.tensors.back().shape[0];
    });
    if (is_weights && !judgement.wrong_lanes.empty()) keep_only_rows(tensor, judgement.wrong_lanes);
    capture.tensors.push_back(std::move(tensor));
  }
  return capture;
}

/// One that no file has yet, so that an earlier run's captures stay.
std::string free_path(const std::string& folder, std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
  for (int number = 1;; ++number) {
    const auto path = std::filesystem::path(folder) / fmt::format("{:02}-{}.capture", number, name);
    const auto has_number = [&](const auto& entry) {
      return entry.path().filename().string().starts_with(fmt::format("{:02}-", number));
    };
    if (std::none_of(std::filesystem::directory_iterator(folder), {}, has_number)) return path;
  }
}

}  // namespace

SavedFailures::SavedFailures(std::string folder) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  require(!error, "--save: cannot create '{}': {}", folder_, error.message());
  require_writable(folder_ + "/01.capture");
}

void SavedFailures::save(const Target& target, const Window& window, const Judgement& judgement,
                         Record& record) {
  if (folder_.empty() || !judgement.form || saved_.size() == most_captures ||
      ++counts_[target.label() + case_text(judgement.form->shown)] > most_for_a_case)
    return;
  Capture capture = capture_of(window, judgement);
  for (const char* key : {"backend", "node", "layer", "token", "reason"})
    capture.origin[key] = record.value(key, Json());
  Saved saved{target.spec, target.settings, judgement.form->real};
  if (capture.threads > 0) saved.spec.options["threads"] = std::to_string(capture.threads);
  try {
    saved.settings.capture_path = free_path(folder_, record["node"]);
    capture.write(saved.settings.capture_path);
  } catch (const std::exception& error) {
    record["notes"].push_back(fmt::format("it was not saved: {}", error.what()));
    return;
  }
  record["capture"] = saved.settings.capture_path;
  record["replay"] =
      Target{saved.spec, saved.settings, nullptr, {}}.replay_line(0, {}, {Profile::capture}, 0);
  saved_.push_back(std::move(saved));
}

Json SavedFailures::recheck() const {
  Json entries = Json::array();
  for (const auto& [spec, settings, subject] : saved_) {
    Json& entry = entries.emplace_back(Json{{"file", settings.capture_path}});
    if (!stop_reason().empty()) continue;
    const Target target = Target::start(spec, settings);
    if (!target.runner) continue;
    for (const FinishedTask& finished :
         target.runner->run_all({{subject, 0, {{Profile::capture}}}}))
      entry["fails_alone"] = std::ranges::any_of(finished.outcomes, is_failure, &Outcome::status);
  }
  return entries;
}

}  // namespace test_ops::watch
