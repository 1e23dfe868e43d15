#pragma once

#include "ops/formats/codec.hpp"

namespace test_ops {

/// fp8_e4m3 and fp8_e5m2: 128 floats of 8 bits, then their scale as an f32. ggml has neither, so
/// only the backends that take them add them.
void add_fp8_codecs(Codecs& codecs);

/// f8_e4m3: such floats with no scale, which ggml has from 1.0 on.
void add_f8_codec(Codecs& codecs);

}  // namespace test_ops
