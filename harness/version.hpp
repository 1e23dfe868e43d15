#pragma once

#include <string>

// The build defines these, in cmake/Version.cmake.
namespace test_ops {

extern const char* const program_version;
/// Ends in "-dirty" if the sources had uncommitted changes. Empty for a build without git.
extern const char* const program_commit;

/// As in "test-ops 0.3.0 (abc1234)".
inline std::string version_text() {
  const std::string commit = program_commit;
  return std::string("test-ops ") + program_version + (commit.empty() ? "" : " (" + commit + ")");
}

}  // namespace test_ops
