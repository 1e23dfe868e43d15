#pragma once

#include <string>

// A worker's standard output and error are one file in memory, which both processes can read.
namespace test_ops {

int create_output_file();
void clear_output(int descriptor);
/// Keeps a worker that prints without end from filling memory.
void limit_output(int descriptor);
void wait_for_quiet(int descriptor);

/// The last few lines.
std::string last_output(int descriptor);
/// The first few lines that compute-sanitizer printed about errors.
std::string sanitizer_findings(int descriptor);

}  // namespace test_ops
