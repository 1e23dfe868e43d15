#pragma once

#include "ops/formats/codec.hpp"

namespace test_ops {

/// fp8_e4m3 and fp8_e5m2: 128 floats of 8 bits, then their scale as an f32. ggml has neither, so
/// only the backends that take them add them.
void add_fp8_codecs(Codecs& codecs);

}  // namespace test_ops
