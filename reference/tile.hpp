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

/// Whether outputs repeat on this very sample of the tile, and near its size. That costs several
/// references, and is asked before a failure stands: a norm may depend on its row only above some
/// bound, which the small trials did not reach.
bool tile_is_confirmed(Case subject, Case tile, const Sample& drawn);

}  // namespace test_ops
