#include "harness/selection.hpp"

#include <unordered_set>

#include "harness/files.hpp"
#include "ops/case_log.hpp"
#include "ops/case_text.hpp"
#include "ops/require.hpp"
#include "ops/suite.hpp"

namespace test_ops {

Selection::Selection(const SelectionOptions& options)
    : suite_(options.suite), listed_(!options.cases.empty() || !options.case_files.empty()) {
  read_ops(options.ops);
  try {
    if (!options.filter.empty()) filter_.emplace(options.filter);
  } catch (const std::regex_error& error) {
    throw std::invalid_argument(
        fmt::format("-p '{}' is not a valid regex: {}", options.filter, error.what()));
  }
  for (const std::string& text : options.cases) {
    const std::string_view op = trimmed(std::string_view(text).substr(0, text.find('(')));
    at_place("--case", [&] { default_case(op); });
    if (wants_op(op)) written_.push_back({"--case", text});
  }
  for (const std::string& path : options.case_files) {
    for (const LoggedCase& logged : find_cases(read_text_file(path))) {
      if (!wants_op(logged.op)) continue;
      const std::string place =
          fmt::format("{}:{}", path == "-" ? "standard input" : path, logged.line);
      at_place(place + " (-o can leave this op out)", [&] { default_case(logged.op); });
      written_.push_back({place, logged.text});
    }
  }
}

void Selection::read_ops(const std::vector<std::string>& lists) {
  for (const std::string& list : lists) {
    ops_given_ = true;
    for (const std::string_view item : split_list(list)) {
      if (item.find('(') != std::string_view::npos) {
        written_.push_back({"-o", std::string(item)});
      } else if (!item.empty()) {
        ops_.emplace_back(op_name(at_place("-o", [&] { return default_case(item); })));
      }
    }
  }
}

bool Selection::wants_op(std::string_view op) const {
  return !ops_given_ || std::ranges::count(ops_, op) > 0;
}

void Selection::add_listed(const std::string& place, const std::vector<std::string>& texts) {
  listed_ = true;
  for (const std::string& text : texts) {
    if (wants_op(text.substr(0, text.find('(')))) written_.push_back({place, text});
  }
}

void Selection::parse(const Types& types) {
  parsed_.clear();
  for (const Written& written : written_) {
    parsed_.push_back(at_place(written.place, [&] { return parse_case(written.text, types); }));
  }
}

bool Selection::passes_filter(const Case& subject) const {
  return !filter_ || std::regex_search(peer_parameters(subject), *filter_);
}

std::vector<Case> Selection::cases_for(const BackendProfile& backend) const {
  std::vector<Case> cases;
  std::unordered_set<std::string> seen;
  const auto add = [&](const Case& subject) {
    if (passes_filter(subject) && seen.insert(case_text(subject)).second) cases.push_back(subject);
  };
  for (const Case& subject : parsed_) add(subject);
  if (listed_ || (ops_given_ && ops_.empty())) return cases;
  for (const Case& subject : suite_cases({suite_, backend.types, backend.info.parallel_units})) {
    if (wants_op(op_name(subject))) add(subject);
  }
  return cases;
}

Shard Shard::parse(std::string_view text) {
  return at_place("--shard", [&] {
    const size_t slash = text.find('/');
    require(slash != std::string_view::npos, "'{}' is not I/N", text);
    const int64_t number = parse_integer(text.substr(0, slash));
    const int64_t shards = parse_integer(text.substr(slash + 1));
    require(shards >= 1 && shards <= 100'000, "N must be from 1 to 100000");
    require(number >= 1 && number <= shards, "I counts from 1 to {}", shards);
    return Shard{number - 1, shards};
  });
}

}  // namespace test_ops
