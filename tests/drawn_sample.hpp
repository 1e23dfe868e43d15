#pragma once

#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "reference/reference.hpp"

namespace test_ops {

/// One sample of a case, in memory of its own.
struct DrawnSample {
  explicit DrawnSample(std::string_view text, Draw draw = {}, uint64_t seed = 1)
      : subject(parse_case(text)),
        arena(graph_of(subject), {}, 1),
        image(arena),
        sample{image.operands(0), codecs, draw, sample_key(seed, subject, draw.profile)} {
    generate_inputs(subject, sample);
  }

  Values expected(ReferenceMode mode = ReferenceMode::f32) const {
    return reference_output(subject, sample, mode);
  }
  void set_row(size_t input, int64_t row, const std::vector<float>& values) const {
    codecs.write_row(sample.input(input), row, values);
  }

  Codecs codecs;
  Case subject;
  Arena arena;
  GuardedImage image;
  Sample sample;
};

}  // namespace test_ops
