#pragma once

#include <map>
#include <string>
#include <vector>

#include "tolerances/rules/rules.hpp"

// Choosing contracts for a backend that has none.
namespace test_ops {

/// Whether a kernel for these operands could be rounding this way. A contract that none would keep
/// must not be allowed to explain an error.
bool is_plausible(const Contract& contract, const Case& subject);

/// The conditions, as TOML, that a case shares with those likely to take the same kernel: its
/// types, its precision, and one column, a few or many.
std::string kernel_class(const Case& subject);

/// For each contract that all of a case's samples kept, the mean logarithm of its thresholds.
using KeptContracts = std::map<std::string, double>;

/// The tightest contract that every case kept; failing that, the tightest two of which each case
/// kept one; failing that, none.
std::vector<std::string> tightest_cover(const std::vector<KeptContracts>& cases);

}  // namespace test_ops
