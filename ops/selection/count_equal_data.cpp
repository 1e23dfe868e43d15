// The input data of COUNT_EQUAL. Stored seeds depend on every draw here, and on their order.

#include "ops/selection/count_equal.hpp"

namespace test_ops {
namespace {

/// Whether one position agrees. `exact` agrees everywhere, so that any position skipped or counted
/// twice shows, and counts pass 2^16 and 2^24 as early as they can.
class Agreement {
 public:
  Agreement(Profile profile, Stream& stream)
      : always_(profile == Profile::exact),
        never_(profile == Profile::extreme || (profile == Profile::hard && stream.one_in(4))) {}

  bool next(Stream& stream) const { return always_ || (!never_ && stream.one_in(2)); }

 private:
  bool always_;
  bool never_;
};

void generate_integers(const Sample& sample) {
  const Tensor& left = sample.input(CountEqual::left);
  const Tensor& right = sample.input(CountEqual::right);
  Stream stream = sample.stream(0);
  const Agreement agreement(sample.draw.profile, stream);
  const int64_t count = left.elements();
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t value = stream.word();
    uint32_t difference = 0;
    if (!agreement.next(stream)) {
      // One differing bit hunts comparisons in a narrower type, or as floats.
      difference =
          sample.draw.profile == Profile::uniform ? stream.word() | 1U : 1U << stream.below(32);
    }
    store(left.data + 4 * i, value);
    store(right.data + 4 * i, value ^ difference);
  }
}

void generate_peaked_rows(const CountEqual& op, const Sample& sample) {
  Stream stream = sample.stream(0);
  const Agreement agreement(sample.draw.profile, stream);
  const int64_t lanes = op.ne[0];
  const bool hard = sample.draw.profile == Profile::hard;
  std::vector<float> values(lanes);
  for (int64_t row = 0; row < op.ne[1]; ++row) {
    const int64_t peak = hard && stream.one_in(4) ? lanes - 1 : stream.below(lanes);
    const int64_t shift = agreement.next(stream) || lanes == 1 ? 0 : 1 + stream.below(lanes - 1);
    for (const auto side : {CountEqual::left, CountEqual::right}) {
      stream.fill_uniform(values);
      // On hard data the peak wins by one bit, in a row wholly below zero.
      values[side == CountEqual::left ? peak : (peak + shift) % lanes] = hard ? 1 + 0x1p-20F : 2;
      if (hard) {
        for (float& value : values) value -= 8;
      }
      sample.codecs.write_row(sample.input(side), row, values);
    }
  }
}

}  // namespace

void CountEqual::generate(const Sample& sample) const {
  if (compares_argmax()) {
    generate_peaked_rows(*this, sample);
  } else {
    generate_integers(sample);
  }
}

}  // namespace test_ops
