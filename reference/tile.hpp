// A case that is too large for the host runs on inputs that repeat those of a smaller case, its
// tile. Its outputs must then repeat the tile's, and only the tile needs a reference.
#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Whether a sample of the whole case would take the host gigabytes, or most of a minute.
bool is_too_large_to_draw(const Case& subject);

/// The same case with smaller sizes; no value if no size can shrink. Which can is found by trying
/// them with the reference, so no op lists them.
std::optional<Case> tile_of(const Case& subject, const Codecs& codecs);

}  // namespace test_ops
