#include "harness/plan/selection/selection.hpp"

#include <set>
#include <unordered_map>

#include "backends/ggml/peer/opaque_case.hpp"
#include "harness/files.hpp"
#include "harness/workers/protocol.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/overrides.hpp"
#include "ops/cases/suite.hpp"
#include "ops/require.hpp"
#include "tolerances/rules/conditions.hpp"

namespace test_ops {
namespace {

LoggedCase unlogged_case(std::string_view text) {
  return {0, uppercase(trimmed(text.substr(0, text.find('(')))), std::string(text)};
}

}  // namespace

Selection::Selection(const SelectionOptions& options, std::shared_ptr<const PeerCases> peer)
    : options_(options),
      peer_(std::move(peer)),
      listed_(!options.cases.empty() || !options.case_files.empty()) {
  read_ops(options.ops);
  if (!options.filter.empty()) filter_.emplace("-p", options.filter);
  Source given{"--case"};
  for (const std::string& text : options.cases) {
    given.cases.push_back(unlogged_case(text));
    const std::string& op = given.cases.back().op;
    if (!is_peer_op(op)) with_context("--case", [&] { default_case(op); });
  }
  add_source(std::move(given));
  for (const std::string& path : options.case_files) {
    const std::string text = read_file(path);
    Source file{path == "-" ? "standard input" : path, true, find_cases(text)};
    if (file.cases.empty()) {
      require(text.find('\0') == std::string::npos,
              "'{}' is not text: it holds zero bytes, and no case", path);
      notes_.push_back("no case was found in " + file.name);
    }
    add_source(std::move(file));
  }
}

void Selection::read_ops(const std::vector<std::string>& lists) {
  Source whole{"-o"};
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (const std::string_view item : split_list(list)) {
      if (item.find('(') != std::string_view::npos) {
        whole.cases.push_back(unlogged_case(item));
      } else if (const std::vector<std::string> many = ops_meant_by(item); !many.empty()) {
        names.insert(names.end(), many.begin(), many.end());
      } else if (is_peer_op(uppercase(item))) {
        names.push_back(uppercase(item));
      } else if (!item.empty()) {
        names.emplace_back(
            op_name(with_context("-o", [&] { return default_case(uppercase(item)); })));
      }
    }
  }
  // Whole cases alone are a list, as with --case, and rule out no other listed case.
  if (names.empty() && !whole.cases.empty()) {
    listed_ = true;
  } else if (!lists.empty()) {
    ops_ = std::move(names);
  }
  sources_.push_back(std::move(whole));
}

std::vector<std::string> Selection::ops_meant_by(std::string_view item) const {
  const std::string name = uppercase(item);
  std::set<std::string> found;
  for (const auto& recipe : all_recipes()) {
    // ROPE and GRAPH are ops too.
    if (recipe->name == name) return {};
    if (uppercase(family_names()[static_cast<size_t>(recipe->family)]) == name)
      found.emplace(recipe->name);
  }
  if (item.find_first_of("*?") != std::string_view::npos) {
    const auto take = [&](const std::string& op) {
      if (matches_any({name}, op)) found.insert(op);
      return false;
    };
    std::ranges::for_each(op_names(), take);
    if (peer_) peer_->matching([&](const PeerName& one) { return take(uppercase(one.op)); });
    require(!found.empty(), "-o: no op matches '{}'; --list-ops prints them", item);
  }
  return {found.begin(), found.end()};
}

void Selection::add_source(Source source) {
  const size_t left_out = std::erase_if(
      source.cases, [&](const LoggedCase& one) { return !one.op.empty() && !wants_op(one.op); });
  if (left_out > 0)
    notes_.push_back(fmt::format("-o leaves out {} of the cases of {}", left_out, source.name));
  sources_.push_back(std::move(source));
}

bool Selection::wants_op(std::string_view op) const {
  return !ops_ || std::ranges::count(*ops_, op) > 0;
}

void Selection::add_listed(const std::string& location, const std::vector<std::string>& texts) {
  listed_ = true;
  Source file{location, true};
  for (const std::string& text : texts) file.cases.push_back(unlogged_case(text));
  add_source(std::move(file));
}

void Selection::parse(const Types& types) {
  require(runs_suite() || options_.overrides.empty(),
          "--with changes a suite, and not listed cases");
  parsed_.clear();
  unreadable_.clear();
  for (const Source& source : sources_) {
    if (source.is_file) {
      parse_file(source, types);
      continue;
    }
    for (const LoggedCase& one : source.cases) {
      if (add_from_peer(one.text)) continue;
      parsed_.push_back(with_context(source.name, [&] { return parse_case(one.text, types); }));
    }
  }
}

bool Selection::add_from_peer(const std::string& text) {
  const std::vector<Case> cases = peer_ ? peer_->named(text) : std::vector<Case>{};
  parsed_.insert(parsed_.end(), cases.begin(), cases.end());
  return !cases.empty();
}

void Selection::parse_file(const Source& file, const Types& types) {
  const size_t parsed_before = parsed_.size();
  std::vector<std::pair<const LoggedCase*, std::string>> refused;
  for (const LoggedCase& one : file.cases) {
    try {
      require(!one.op.empty(), "these parameters have no op: their line may be cut off");
      if (!add_from_peer(one.text)) parsed_.push_back(parse_case_unquoted(one.text, types));
    } catch (const std::invalid_argument& error) {
      // A record or a row of ours repeats its case in its replay line.
      const bool repeated = !refused.empty() && one.line > 0 &&
                            refused.back().first->line == one.line &&
                            refused.back().second == error.what();
      if (!repeated) refused.emplace_back(&one, error.what());
    }
  }
  // With nothing readable in it, this is more likely the wrong file than one with some bad lines.
  const bool skipped = options_.skip_unreadable && parsed_.size() > parsed_before;
  for (const auto& [one, cause] : refused) {
    unreadable_.push_back({{"type", "unreadable"},
                           {"file", file.name},
                           {"line", one->line},
                           {"op", one->op},
                           {"text", one->text},
                           {"cause", cause},
                           {"skipped", skipped}});
  }
}

std::vector<std::string> Selection::notes() const {
  std::vector<std::string> notes = notes_;
  if (const std::vector<Case> joining = peer_cases(); !joining.empty())
    notes.push_back(references_note(joining));
  const auto left_out =
      std::ranges::count_if(parsed_, [&](const Case& subject) { return !passes_filter(subject); });
  if (left_out > 0) notes.push_back(fmt::format("-p leaves out {} of the listed cases", left_out));
  return notes;
}

bool Selection::passes_filter(const Case& subject) const {
  return !filter_ || filter_->matches(peer_parameters(subject));
}

std::vector<Case> Selection::peer_cases() const {
  if (!peer_ || !runs_suite() || options_.suite == SuiteSize::timing) return {};
  return peer_->matching([&](const PeerName& name) {
    return wants_op(uppercase(name.op)) && (!filter_ || filter_->matches(name.parameters));
  });
}

bool Selection::is_offered(const Recipe& op, const BackendInfo& backend) const {
  return options_.all_ops || backend.ops.empty() || (ops_ && backend.is_one_function()) ||
         std::ranges::count(backend.ops, op.name) > 0;
}

std::vector<Case> Selection::whole_suite(const BackendProfile& backend, SuiteSize size) const {
  std::vector<Case> suite = suite_cases(
      backend.info.suite_request(size, backend.types),
      [&](const Recipe& op) { return wants_op(op.name) && is_offered(op, backend.info); });
  suite = with_context("--with", [&] {
    return overridden(std::move(suite), options_.overrides, with_known_types(backend.types));
  });
  return options_.gradients ? gradient_cases(std::move(suite)) : suite;
}

std::vector<Case> Selection::each_once(std::vector<Case> cases) const {
  std::vector<Case> kept;
  std::unordered_map<std::string, size_t> positions;
  for (Case& subject : cases) {
    if (!passes_filter(subject)) continue;
    // The peer has other names for our cases, and several for some graphs.
    const std::string text =
        ggml::peer::is_opaque(subject) ? case_text(subject) : own_case_text(subject);
    const auto [first, is_new] = positions.try_emplace(text, kept.size());
    if (is_new) {
      kept.push_back(std::move(subject));
    } else if (!subject.range_profiles.empty()) {
      kept[first->second].range_profiles = subject.range_profiles;
    }
  }
  return kept;
}

std::vector<Case> Selection::suite_for(const BackendProfile& backend, SuiteSize size) const {
  return each_once(whole_suite(backend, size));
}

std::vector<Case> Selection::cases_for(const BackendProfile& backend) const {
  std::vector<Case> cases = parsed_;
  for (Case& subject : cases) subject.gradient = subject.gradient || options_.gradients;
  if (runs_suite())
    std::ranges::move(whole_suite(backend, options_.suite), std::back_inserter(cases));
  for (Case& subject : peer_cases()) {
    if (is_offered(subject.op(), backend.info)) cases.push_back(std::move(subject));
  }
  return each_once(std::move(cases));
}

Shard Shard::parse(std::string_view text) {
  return with_context("--shard", [&] {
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
