#include "harness/samples/tiled/tiled_sample.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "ops/cases/case_text.hpp"
#include "ops/parallel.hpp"
#include "reference/tile.hpp"

namespace test_ops {
namespace {

constexpr const char* has_no_tile =
    "it takes no tiled data, since no smaller case has the same outputs; try --data exact";

Case tile_or_decline(const Case& subject, const Codecs& codecs) {
  std::optional<Case> tile = tile_of(subject, codecs);
  if (!tile) throw Declined(has_no_tile);
  return std::move(*tile);
}

/// Each call gets a buffer of the part's size.
void for_each_part(const std::vector<ArenaPart>& parts, int jobs,
                   const std::function<void(const ArenaPart&, std::vector<std::byte>&)>& action) {
  share_out(std::min<int64_t>(jobs, std::ssize(parts) / 16), [&](const auto& next) {
    std::vector<std::byte> bytes;
    for (size_t i = next(); i < parts.size(); i = next()) {
      bytes.resize(parts[i].bytes);
      action(parts[i], bytes);
    }
  });
}

}  // namespace

TiledSample::TiledSample(const Criteria& criteria, const Arena& arena, const Codecs& codecs,
                         Draw draw)
    : criteria_(criteria),
      arena_(arena),
      tile_task_{.subject = tile_or_decline(criteria.task.subject, codecs),
                 .draws = {},
                 .job = criteria.task.job},
      tile_(graph_of(tile_task_.subject)),
      storages_(tile_),
      // On exact data each element shows where it came from, and the limits are tightest.
      sample_{storages_.operands,
              codecs,
              {Profile::exact, draw.index},
              sample_key(criteria.task.seed, criteria.task.subject, draw.profile)},
      tiled_(arena, tile_, storages_.operands) {
  generate_inputs(tile_task_.subject, sample_);
}

Outcome TiledSample::run(CaseOnBackend& backend, int threads, int jobs) {
  const Case& subject = criteria_.task.subject;
  for_each_part(tiled_.parts(), jobs, [&](const ArenaPart& part, Bytes& bytes) {
    tiled_.write(part, bytes);
    backend.call_prepared(0, subject, arena_,
                          [&](Prepared& prepared) { prepared.upload_part(part.offset, bytes); });
  });
  backend.call_prepared(1, subject, arena_, [&](Prepared& prepared) {
    if (threads > 0) prepared.use_threads(threads);
    prepared.run(1, 1);
  });
  Bytes first(tile_.storages[tile_output_.storage].layout.extent());
  fetch_copy(backend, {}, first);
  Differences found;
  std::mutex mutex;
  for_each_part(tiled_.parts(), jobs, [&](const ArenaPart& part, Bytes& bytes) {
    download(backend, part, bytes);
    Differences own = compare_part(part, first, bytes);
    const std::lock_guard lock(mutex);
    found.stray_writes.merge(own.stray_writes);
    for (const auto& [copy, error] : own.of_copies)
      found.of_copies[copy] = std::max(found.of_copies[copy], error);
  });
  Outcome outcome = assess_all(backend, std::move(first), found);
  outcome.digest = input_digest();
  outcome.extra["tile"] = case_text(tile_task_.subject);
  return outcome;
}

void TiledSample::download(CaseOnBackend& backend, const ArenaPart& part, Bytes& bytes) const {
  backend.call_prepared(0, criteria_.task.subject, arena_,
                        [&](Prepared& prepared) { prepared.download_part(part.offset, bytes); });
}

/// A copy at the end may be cut short, and then keeps the rest of what was there.
void TiledSample::fetch_copy(CaseOnBackend& backend, const Shape& copy, Bytes& tile_output) const {
  const View box = box_of(output_, copy, tile_output_.layout.shape);
  Bytes bytes;
  for (const ArenaPart& part : tiled_.parts()) {
    if (part.is_guard || part.storage != output_.storage) continue;
    bytes.resize(part.bytes);
    const StoragePart own = tiled_.in_storage(part, bytes);
    bool has_part = false;
    for_each_tiled_run(box, tile_output_, own.begin, own.end(), [&](const TiledRun& run) {
      if (!std::exchange(has_part, true)) download(backend, part, bytes);
      std::memcpy(&tile_output[run.tile_offset], own.at(run.offset), run.bytes);
    });
  }
}

TiledSample::Differences TiledSample::compare_part(const ArenaPart& part, const Bytes& first,
                                                   Bytes& got) const {
  thread_local Bytes expected;
  expected.resize(part.bytes);
  tiled_.write(part, expected);
  const StoragePart wanted = tiled_.in_storage(part, expected);
  if (!part.is_guard) repeat_tensor(output_, tile_output_, first.data(), wanted);
  Differences found;
  if (std::memcmp(got.data(), expected.data(), got.size()) == 0) return found;
  const StoragePart own = tiled_.in_storage(part, got);
  const auto compare_run = [&](const TiledRun& run) {
    if (std::memcmp(own.at(run.offset), wanted.at(run.offset), run.bytes) == 0) return;
    double& error = found.of_copies[run.copy];
    error = std::max(error, relative_error(own.at(run.offset), wanted.at(run.offset), run.bytes));
    std::memcpy(wanted.at(run.offset), own.at(run.offset), run.bytes);
  };
  if (!part.is_guard && part.storage == output_.storage)
    for_each_tiled_run(output_, tile_output_, own.begin, own.end(), compare_run);
  if (std::string reason = tiled_.stray_write(part, got, expected); !reason.empty()) {
    const bool is_of_input = !part.is_guard && arena_.graph.holds_input(part.storage);
    found.stray_writes[part.offset] = {.status = Status::fail,
                                       .kind = is_of_input ? "input-changed" : "stray-write",
                                       .reason = std::move(reason)};
  }
  return found;
}

double TiledSample::relative_error(std::byte* got, std::byte* expected, int64_t bytes) const {
  const Type& type = output_.layout.type;
  const Layout run = Layout::dense(type, {bytes / type.block_bytes * type.block_size, 1, 1, 1});
  const Values ones = read_outputs({{run, got}}, sample_.codecs);
  const Values others = read_outputs({{run, expected}}, sample_.codecs);
  double error = 0;
  double energy = std::numeric_limits<double>::min();
  for (size_t i = 0; i < ones.size(); ++i) {
    if (std::isfinite(others[i])) energy += others[i] * others[i];
    if (ones[i] != others[i] && !(std::isnan(ones[i]) && std::isnan(others[i])))
      error += (ones[i] - others[i]) * (ones[i] - others[i]);
  }
  return std::isfinite(error) ? error / energy : INFINITY;
}

Outcome TiledSample::assess_copy(const Shape& copy, Bytes& tile_output) const {
  std::vector<std::byte*> addresses = storages_.operands.storages;
  addresses[tile_output_.storage] = tile_output.data();
  const Operands computed = bind_operands(tile_, addresses);
  Sample sample = sample_;
  sample.computed = &computed;
  Outcome outcome =
      assess_values({tile_task_, criteria_.tolerance, criteria_.all_contracts, criteria_.reference},
                    sample, read_outputs(computed.outputs, sample.codecs))
          .outcome;
  if (!is_failure(outcome.status)) return outcome;
  if (!tile_is_confirmed(criteria_.task.subject, tile_task_.subject, sample_))
    throw Declined(has_no_tile);
  outcome.reason +=
      fmt::format(", in the copy of the tile that starts at [{}]", fmt::join(copy, ","));
  return outcome;
}

Outcome TiledSample::assess_all(CaseOnBackend& backend, Bytes first,
                                const Differences& found) const {
  if (!found.stray_writes.empty()) return found.stray_writes.begin()->second;
  Outcome outcome = assess_copy({}, first);
  if (is_failure(outcome.status) || found.of_copies.empty()) return outcome;
  const Shape furthest = std::ranges::max_element(found.of_copies, {}, [](const auto& one) {
                           return one.second;
                         })->first;
  fetch_copy(backend, furthest, first);
  if (Outcome other = assess_copy(furthest, first); other.status != Status::pass) outcome = other;
  // The others met the reference only by being nearer to the first.
  int64_t unjudged = 0;
  for (const auto& [copy, error] : found.of_copies)
    unjudged +=
        copy == furthest ? 0 : box_of(output_, copy, tile_output_.layout.shape).layout.elements();
  if (unjudged > 0)
    outcome.extra["judged_share"] =
        1 - static_cast<double>(unjudged) / static_cast<double>(output_.layout.elements());
  return outcome;
}

uint64_t TiledSample::input_digest() const {
  uint64_t digest = 0;
  for (size_t storage = 0; storage < tile_.storages.size(); ++storage) {
    if (tile_.holds_input(storage))
      digest = XXH3_64bits_withSeed(storages_.operands.storages[storage],
                                    tile_.storages[storage].layout.extent(), digest);
  }
  return digest;
}

}  // namespace test_ops
