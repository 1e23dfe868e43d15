#pragma once

#include <CLI/CLI.hpp>
#include <memory>

#include "tools/options/options.hpp"

namespace test_ops {

/// Declares the options of the subcommand that `options` names. The result must outlive the
/// parsing.
std::shared_ptr<void> declare_options(CLI::App& app, Options& options);

/// The long ones, without their dashes.
std::vector<std::string> option_names(const std::string& command);

}  // namespace test_ops
