#pragma once

#include "backends/reproduction.hpp"
#include "harness/samples/assess.hpp"

// Which outputs a reproducer looks at, and what it holds them to.
namespace test_ops {

/// For a sample that has run, and failed.
void check_what_failed(const Criteria& criteria, Sample sample, const GuardedImage& image,
                       Reproduction& shown);

/// For a sample that killed the backend. Where memory lies differently it may give wrong values
/// instead, so a few outputs are checked, if they can be known without the backend.
void check_a_spread(const Criteria& criteria, const Sample& sample, Reproduction& shown);

/// Throws std::invalid_argument if a compiler would choke on the file.
void require_writable_size(const Reproduction& shown);

}  // namespace test_ops
