#pragma once

#include <map>
#include <set>

#include "harness/json.hpp"

namespace test_ops {

/// The results of a run, folded to a row for each case. cases.js reads the rows.
class CaseTable {
 public:
  void add(const Record& record);

  /// All the rows, as deflated JSON in base64.
  std::string packed_rows() const;
  /// The same rows, folded again by backend, op and type, which the page can draw at once.
  Json overview() const;
  /// For each reason why samples were not judged: the backend, the status, the count and the ops.
  Json gaps() const;

 private:
  struct Row {
    std::map<std::string, int64_t> counts;
    /// The largest error of a passing sample, in percent of its limit, rounded up.
    int64_t closest = 0;
    /// The samples that did not pass.
    Json remarks = Json::array();

    void add(const std::map<std::string, int64_t>& more, int64_t share);
  };
  struct Gap {
    int64_t samples = 0;
    std::set<std::string> ops;
  };

  /// By backend, op and type, and then by case.
  std::map<std::array<std::string, 3>, std::map<std::string, Row>> rows_;
  std::map<std::array<std::string, 3>, Gap> gaps_;
};

}  // namespace test_ops
