// test-ops.toml, in which a project keeps the options that it always gives.
#pragma once

#include <CLI/CLI.hpp>

namespace test_ops {

/// The nearest one from the working folder up to the root of its git repository; empty if none.
std::string find_project_file();

/// After the command line has been parsed, takes from the file each option that it did not give.
/// Throws std::invalid_argument.
void apply_project_file(const std::string& path, const std::string& command, CLI::App& app);

}  // namespace test_ops
