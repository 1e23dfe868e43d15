#include "backends/ggml/peer/listing.hpp"

#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "backends/ggml/import/import.hpp"
#include "backends/ggml/library/installation.hpp"
#include "backends/ggml/peer/program_run.hpp"
#include "ops/graph/operators.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml::peer {
namespace {

/// The line is `  OP(parameters): not supported`.
PeerName name_at_start(std::string_view printed) {
  const std::string_view line = trimmed(printed.substr(0, printed.find('\n')));
  const size_t open = line.find('(');
  const size_t close = line.rfind("): ");
  require(open < close && close != std::string_view::npos,
          "it prints '{}' where the name of a case should be", line.substr(0, 200));
  return {std::string(line.substr(0, open)), std::string(line.substr(open + 1, close - open - 1))};
}

/// Our reference must see the operands of a product, and of a quantization. A backend may not fuse
/// away what is seen. The peer gives each fusion a name of its own.
bool would_lose_its_fusion(const Test& test) {
  const auto is_intermediate = [&](int source) {
    if (source == absent) return false;
    const SeenTensor& owner = test.tensors[test.tensors[source].owner];
    return owner.role == SeenTensor::Role::node && !owner.visible && !owner.layout().type.integer();
  };
  return test.name.op != test.tensors.back().op.text() &&
         std::ranges::any_of(test.tensors, [&](const SeenTensor& seen) {
           const Operator* op = find_operator(seen.op.text());
           return op != nullptr && (op->has(Trait::needs_stored_operands) || seen.block_size > 1) &&
                  std::ranges::any_of(seen.sources, is_intermediate);
         });
}

std::vector<std::string> data_flags_of(const Test& test) {
  std::vector<std::string> flags;
  for (const std::string_view item : split_list(test.name.parameters)) {
    const std::string_view key = item.substr(0, item.find('='));
    const auto takes_it = [&](const SeenTensor& seen) {
      return only_chooses_data(seen.op.text(), key);
    };
    if (item.ends_with("=1") && std::ranges::any_of(test.tensors, takes_it))
      flags.emplace_back(key);
  }
  return flags;
}

class TestList {
 public:
  void add(Test test) {
    std::vector<const Test*>& namesakes = by_name_[test.name.text()];
    if (std::ranges::count(namesakes, test.tensors, &Test::tensors) > 0) return;
    test.data_flags = data_flags_of(test);
    test.repeats_a_graph = graphs_.contains(&test);
    graphs_.insert(keep(test, namesakes));
    test.is_for_fusion = !test.repeats_a_graph && would_lose_its_fusion(test);
    if (test.is_for_fusion) keep(test, namesakes);
  }

  std::vector<std::shared_ptr<const Test>> tests;

 private:
  struct ByGraph {
    bool operator()(const Test* a, const Test* b) const {
      return std::tie(a->data_flags, a->tensors) < std::tie(b->data_flags, b->tensors);
    }
  };

  const Test* keep(Test test, std::vector<const Test*>& namesakes) {
    if (!namesakes.empty()) test.name = variant_of(test.name, namesakes.size() + 1);
    return namesakes.emplace_back(
        tests.emplace_back(std::make_shared<const Test>(std::move(test))).get());
  }

  std::set<const Test*, ByGraph> graphs_;
  std::map<std::string, std::vector<const Test*>> by_name_;
};

void require_whole_run(const std::string& program, const std::string& ggml_dir,
                       const ProgramRun& run) {
  const std::filesystem::path loaded = run.answers(Part::library)[0].text();
  require(Installation(ggml_dir).holds(loaded),
          "'{}' is of another build: it loads {}, which is not in --ggml-dir '{}'", program,
          loaded.string(), ggml_dir);
  // Its status is 1 in any case, since it has run no test.
  require(run.has_exited() && run.printed().find("backends passed") != std::string_view::npos,
          "'{}' did not list all its cases, as a test-backend-ops would; after {} of them it {}",
          program, run.answers(Part::graph).size(), run.ending());
}

}  // namespace

PeerName variant_of(PeerName name, size_t number) {
  name.parameters += fmt::format("{}variant={}", name.parameters.empty() ? "" : ",", number);
  return name;
}

Listing list_tests(const std::string& program, const std::string& ggml_dir, double most_seconds) {
  const ProgramRun run(program, {}, most_seconds);
  require_whole_run(program, ggml_dir, run);
  Listing listing;
  for (const auto& symbol : run.answers(Part::symbol))
    listing.functions.emplace_back(symbol.text());

  TestList list;
  int64_t number = 0;
  for (const auto& [bytes, printed] : run.answers(Part::graph)) {
    Test test{name_at_start(printed), number++,
              std::vector<SeenTensor>(bytes.size() / sizeof(SeenTensor))};
    if (test.tensors.empty()) continue;
    std::memcpy(test.tensors.data(), bytes.data(), bytes.size());
    list.add(test);
  }
  listing.tests = std::move(list.tests);
  require(!listing.tests.empty(), "'{}' lists no case for the CPU", program);
  return listing;
}

std::string program_beside(const std::string& ggml_dir) {
  for (const char* folder : {".", "../bin"}) {
    std::string program =
        (std::filesystem::path(ggml_dir) / folder / "test-backend-ops").lexically_normal();
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

}  // namespace test_ops::ggml::peer
