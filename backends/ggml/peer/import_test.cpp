#include "backends/ggml/peer/import_test.hpp"

#include "backends/ggml/import/import.hpp"
#include "backends/ggml/peer/opaque_case.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml::peer {
namespace {

/// Throws std::invalid_argument, with the reason.
Case judged_alike(Case subject, const Test& test) {
  const std::string variant = missing_variant(subject);
  require(variant.empty(), "test-ops has no reference for {}", variant);
  require(has_same_nodes(graph_of(subject), test.tensors), "a GRAPH cannot hold its tensors");
  return subject;
}

/// Throws std::invalid_argument, with the reason.
Case as_graph(const Test& test, const Types& types) {
  require(!test.repeats_a_graph, "only its data sets it apart from another case");
  Script script = import_graph(test.tensors);
  for (Statement& statement : script.statements) {
    for (const std::string& flag : test.data_flags) {
      if (only_chooses_data(uppercase(statement.head), flag)) statement.parameters[flag] = "1";
    }
  }
  return judged_alike(GraphCase::as_built(script, types), test);
}

/// Throws std::invalid_argument, with the reason.
Case with_our_reference(const Test& test, const Abilities& abilities) {
  require(!test.is_for_fusion, "our reference would need a tensor that a fusion may leave out");
  for (const SeenTensor& seen : test.tensors) {
    require(std::ranges::count(abilities.changed_ops, seen.op.text()) == 0,
            "the constructor of {} has changed", seen.op.text());
  }
  try {
    const Case own = parse_case_unquoted(test.name.text(), abilities.types);
    require(graph_of(own).uncommon_type().empty(), "ggml is not asked for it");
    return judged_alike(own, test);
  } catch (const std::invalid_argument&) {
    return as_graph(test, abilities.types);
  }
}

}  // namespace

Case import_test(const std::shared_ptr<const Test>& test, const Abilities& abilities) {
  PeerName name = test->name;
  Case subject = opaque_case(test);
  try {
    subject = with_our_reference(*test, abilities);
  } catch (const std::invalid_argument& error) {
    name.why_opaque = error.what();
  }
  subject.peer_name = std::make_shared<const PeerName>(std::move(name));
  return subject;
}

}  // namespace test_ops::ggml::peer
