#include "harness/plan/selection/peer_cases.hpp"

#include <fmt/ranges.h>

#include "harness/workers/protocol.hpp"
#include "ops/plural.hpp"
#include "ops/require.hpp"

namespace test_ops {

namespace {

/// The readers of logs give an op in capitals.
std::string key_of(const PeerName& name) {
  return PeerName{uppercase(name.op), name.parameters}.text();
}

}  // namespace

PeerCases::PeerCases(const RunSettings& settings)
    : listing_(with_context("--tests-from",
                            [&] {
                              return ggml::peer::list_tests(settings.peer_program,
                                                            settings.backend.ggml_dir,
                                                            settings.peer_seconds());
                            })),
      abilities_{known_types(), {}},
      tested_(listing_.functions.begin(), listing_.functions.end()),
      imported_(listing_.tests.size()) {
  for (const auto& test : listing_.tests) {
    by_text_.emplace(key_of(test->name), by_text_.size());
    ops_.insert(uppercase(test->name.op));
    for (const ggml::SeenTensor& seen : test->tensors) {
      for (const std::string_view name : {seen.op.text(), seen.type.text()}) {
        if (!tested_.contains(name)) tested_.emplace(name);
      }
    }
  }
}

void PeerCases::fit_to(const BackendProfile& backend) {
  for (const Type& type : backend.types) {
    if (std::ranges::count(abilities_.types, type) == 0) abilities_.types.push_back(type);
  }
  std::ranges::copy(backend.info.changed_ops, std::back_inserter(abilities_.changed_ops));
}

bool PeerCases::has_op(std::string_view op) const {
  return ops_.contains(op);
}

const Case& PeerCases::imported(size_t index) const {
  std::optional<Case>& subject = imported_[index];
  if (!subject) subject = ggml::peer::import_test(listing_.tests[index], abilities_);
  return *subject;
}

std::vector<Case> PeerCases::named(const std::string& text) const {
  const size_t open = std::min(text.find('('), text.size());
  auto found = by_text_.find(uppercase(trimmed(text.substr(0, open))) +
                             std::string(trimmed(text.substr(open))));
  std::vector<Case> cases;
  while (found != by_text_.end()) {
    cases.push_back(imported(found->second));
    found = by_text_.find(key_of(ggml::peer::variant_of(*cases[0].peer_name, cases.size() + 1)));
  }
  return cases;
}

std::vector<Case> PeerCases::matching(const std::function<bool(const PeerName&)>& is_wanted) const {
  std::vector<Case> cases;
  for (size_t i = 0; i < listing_.tests.size(); ++i) {
    if (is_wanted(listing_.tests[i]->name)) cases.push_back(imported(i));
  }
  return cases;
}

std::string references_note(const std::vector<Case>& cases) {
  std::map<std::string, int64_t> opaque;
  int64_t judged = 0;
  for (const Case& subject : cases) {
    const PeerName& name = *subject.peer_name;
    ++(name.why_opaque.empty() ? judged : opaque[name.op]);
  }
  std::string note = fmt::format("--tests-from gives {}, {} of them with our reference",
                                 counted(std::ssize(cases), "case"), judged);
  const char* lead = "; ggml's CPU backend is the reference for ";
  for (const auto& [op, count] : opaque)
    note += fmt::format("{}{} of {}", std::exchange(lead, ", "), count, op);
  return note;
}

}  // namespace test_ops
