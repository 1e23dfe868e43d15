#include "ops/memory/staging.hpp"
#include "backends/backend.hpp"
#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/derived/derived.hpp"
#include "reference/copies.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using Staged = GgmlTest;

/// No value if the last copy does not stand alone.
std::optional<Values> outputs_on(Backend& backend, const Case& subject, Graph graph) {
  const Codecs codecs;
  const Arena arena(std::move(graph), backend.placement(subject), 1);
  const GuardedImage image(arena);
  const Sample sample{image.operands(0), codecs, {}, 1};
  generate_inputs(subject, sample);
  if (arena.graph.staging && !last_copy_stands_alone(arena.graph, sample)) return std::nullopt;
  const auto prepared = backend.prepare(subject, arena);
  prepared->upload(image.before(1));
  prepared->run(1, 1);
  prepared->download(image.after(1));
  return image.output(0, codecs);
}

// With a few copies in place of a device's thousands.
TEST_F(Staged, TheLastCopyOfEachOpHasTheOutputsOfTheSmallCase) {
  BackendSettings settings;
  settings.ggml_dir = library_folder;
  const auto backend = open_backend(BackendSpec::parse("ggml:CPU,threads=1", true), settings);
  const SuiteRequest device{SuiteSize::quick, {Type{}}, 0, true, false, int64_t{80} << 30};
  int compared = 0;
  for (const Case& usual : default_cases()) {
    if (usual.op().family == Family::graph) continue;
    for (Case subject : wide_offset_cases(variants_among({usual}), device)) {
      const auto [kind, tensor] = std::exchange(subject.arrangement, {});
      if (kind != Arrangement::last || !backend->unsupported(subject).empty()) continue;
      Graph graph = graph_of(subject);
      const Values alone = outputs_on(*backend, subject, graph).value();
      const View view = arranged_tensors(graph)[tensor].value();
      repeat_past(graph, view, view.layout.elements());
      const std::optional<Values> last = outputs_on(*backend, subject, graph);
      if (!last) continue;
      const auto are_near = [](double a, double b) {
        return a == b || std::abs(a - b) < 1e-3 * (1 + std::abs(a));
      };
      EXPECT_TRUE(std::ranges::equal(alone, *last, are_near)) << case_text(subject);
      ++compared;
    }
  }
  EXPECT_GT(compared, 120);
}

}  // namespace
}  // namespace test_ops
