#pragma once

#include <string>

namespace test_ops {

/// A digest of the contents of some files, whose paths are joined by blanks as in a device's
/// `libraries`. It tells two builds at one path apart. Empty if no file could be read.
std::string build_digest(const std::string& paths);

}  // namespace test_ops
