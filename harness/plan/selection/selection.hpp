#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/plan/selection/case_filter.hpp"
#include "harness/plan/selection/peer_cases.hpp"
#include "harness/workers/task.hpp"
#include "ops/cases/logs/case_log.hpp"

namespace test_ops {

struct SelectionOptions {
  /// -o: lists of ops and of whole cases.
  std::vector<std::string> ops;
  std::string filter;
  std::vector<std::string> cases;
  std::vector<std::string> case_files;
  SuiteSize suite = SuiteSize::standard;
  /// Whether a suite has the ops that the backend does not list, too.
  bool all_ops = false;
  /// Whether the cases stand for their gradients.
  bool gradients = false;
  bool suite_given = false;
  bool skip_unreadable = false;
  /// --with: `key=value` for the cases of a suite.
  std::vector<std::string> overrides{};
};

/// The cases that the command line asks for. A bad argument is a std::invalid_argument; a bad
/// line in a file becomes one of unreadable().
class Selection {
 public:
  /// Reads the files, and checks all that needs no backend.
  /// `peer` is null without --tests-from.
  Selection(const SelectionOptions& options, std::shared_ptr<const PeerCases> peer);

  /// Cases from elsewhere, which take the place of the suite too.
  void add_listed(const std::string& location, const std::vector<std::string>& texts);
  /// Backends may know more types than we do, so the cases are parsed once those have started.
  void parse(const Types& types);

  /// In order, each once.
  std::vector<Case> cases_for(const BackendProfile& backend) const;
  /// The part of such a suite that the options select, each case once.
  std::vector<Case> suite_for(const BackendProfile& backend, SuiteSize size) const;
  SuiteSize suite() const { return options_.suite; }
  bool wants_op(std::string_view op) const;
  bool is_listed() const { return listed_; }
  bool runs_suite() const { return !listed_ || options_.suite_given; }
  bool names_ops() const { return listed_ || ops_; }
  /// By their bare names, in -o.
  std::vector<std::string> named_ops() const { return ops_.value_or(std::vector<std::string>{}); }
  bool passes_filter(const Case& subject) const;

  /// A record for each piece of text in a file that looks like a case, and that parse() refused.
  const std::vector<Record>& unreadable() const { return unreadable_; }
  /// What was asked for and will not run, a line each.
  std::vector<std::string> notes() const;

 private:
  /// The cases of one option or file.
  struct Source {
    std::string name;
    bool is_file = false;
    std::vector<LoggedCase> cases{};
  };

  /// Those of a pattern or a family; none for any other word.
  std::vector<std::string> ops_meant_by(std::string_view item) const;
  void read_ops(const std::vector<std::string>& lists);
  void add_source(Source source);
  void parse_file(const Source& file, const Types& types);
  bool is_peer_op(std::string_view op) const { return peer_ && peer_->has_op(op); }
  /// Adds the peer's cases with this text, if it has any.
  bool add_from_peer(const std::string& text);
  bool is_offered(const Recipe& op, const BackendInfo& backend) const;
  std::vector<Case> whole_suite(const BackendProfile& backend, SuiteSize size) const;
  /// Those that pass the filter.
  std::vector<Case> each_once(std::vector<Case> cases) const;
  /// Those that join the suite.
  std::vector<Case> peer_cases() const;

  SelectionOptions options_;
  std::shared_ptr<const PeerCases> peer_;
  bool listed_;
  /// Absent if -o rules out no op.
  std::optional<std::vector<std::string>> ops_;
  std::optional<CaseFilter> filter_;
  std::vector<Source> sources_;
  std::vector<std::string> notes_;
  std::vector<Case> parsed_;
  std::vector<Record> unreadable_;
};

struct Shard {
  /// From 0.
  int64_t index = 0;
  int64_t count = 1;

  /// "I/N", with I from 1.
  static Shard parse(std::string_view text);
};

}  // namespace test_ops
