#pragma once

#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "harness/task.hpp"

namespace test_ops {

struct SelectionOptions {
  /// -o: lists of ops and of whole cases.
  std::vector<std::string> ops;
  std::string filter;
  std::vector<std::string> cases;
  std::vector<std::string> case_files;
  SuiteSize suite = SuiteSize::standard;
};

/// The cases that the command line asks for. Complaints are std::invalid_argument.
class Selection {
 public:
  /// Reads the files, and checks all that needs no backend.
  explicit Selection(const SelectionOptions& options);

  /// Cases from elsewhere, which take the place of the suite too.
  void add_listed(const std::string& place, const std::vector<std::string>& texts);
  /// Backends may know more types than we do, so the cases are parsed once those have started.
  void parse(const Types& types);

  /// In order, each once.
  std::vector<Case> cases_for(const BackendProfile& backend) const;
  bool is_listed() const { return listed_; }
  bool passes_filter(const Case& subject) const;

 private:
  struct Written {
    std::string place;
    std::string text;
  };

  void read_ops(const std::vector<std::string>& lists);
  bool wants_op(std::string_view op) const;

  SuiteSize suite_;
  bool listed_;
  bool ops_given_ = false;
  std::vector<std::string> ops_;
  std::optional<std::regex> filter_;
  std::vector<Written> written_;
  std::vector<Case> parsed_;
};

struct Shard {
  /// From 0.
  int64_t index = 0;
  int64_t count = 1;

  /// "I/N", with I from 1.
  static Shard parse(std::string_view text);
};

}  // namespace test_ops
