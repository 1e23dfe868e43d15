#pragma once

#include <span>
#include <string_view>

#include "harness/json.hpp"

// Records as rows, for CSV and SQL.
namespace test_ops {

struct Column {
  std::string_view name;
  std::string_view sql_type;
  /// test-backend-ops has fewer columns in its CSV than in its SQL.
  bool in_csv;
};

/// The columns of test-backend-ops in its order, then ours.
std::span<const Column> table_columns();
/// Those of test-backend-ops alone.
std::span<const Column> peer_columns();

/// A value for each column that has one, by name; null for a record that makes no row.
Json table_row(const Record& run, const Record& record);

}  // namespace test_ops
