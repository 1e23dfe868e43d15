// The lists of docs/ggml-faults.md, which follow from known-ggml.toml.
#include <fmt/core.h>

#include <map>
#include <set>

#include "tests/generated_page.hpp"
#include "tolerances/rules/toml_table.hpp"

namespace test_ops {
namespace {

TomlTable known_ggml() {
  return TomlTable::parse(read_text_file(SOURCE_DIR "/tolerances/known-ggml.toml"),
                          "known-ggml.toml");
}

TEST(FaultsPage, HasTheFaultsOfTodaysGgml) {
  std::map<std::string, std::string> by_backend;
  for (const TomlTable& fault : known_ggml().tables("faults")) {
    const auto text = [&](const char* key) { return fault.text(key).value_or(""); };
    if (text("backends").empty()) continue;
    const std::string symptom = text("fault");
    by_backend[text("backends")] += fmt::format("- **{}**: {}{} `{}`\n", text("name"), symptom,
                                                symptom.ends_with('.') ? "" : ".", text("replay"));
  }
  std::string lists;
  for (const auto& [backend, entries] : by_backend)
    lists += fmt::format("\n## {}\n\n{}", backend, entries);
  expect_generated_end("ggml-faults.md", lists);
}

TEST(FaultsPage, EachEntryNamesOneFault) {
  std::set<std::string> names;
  for (const TomlTable& fault : known_ggml().tables("faults"))
    EXPECT_TRUE(names.insert(fault.text("name").value_or("")).second) << fault.location();
  for (const TomlTable& entry : known_ggml().tables("known"))
    EXPECT_TRUE(names.contains(entry.text("name").value_or(""))) << entry.location();
}

}  // namespace
}  // namespace test_ops
