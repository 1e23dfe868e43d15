#include "harness/reproducer/bug_report.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "harness/plan/targets/target.hpp"
#include "harness/report/reports.hpp"
#include "harness/report/text.hpp"
#include "harness/version.hpp"

namespace test_ops {
namespace {

/// A newline would end the comment, and a backslash at its end, or ??/ for one, would carry it on.
std::string comment_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  const bool goes_on = text.ends_with('\\') || text.ends_with("?\?/");
  return fmt::format("// {}{}\n", printable(text), goes_on ? "." : "");
}

/// The fence is longer than any run of backticks within.
std::string fenced(std::string_view language, const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{0}\n", fence, language, text);
}

std::string what_happens(const std::string& kind) {
  static const std::map<std::string, std::string> phrases = {
      {"mismatch", "gives wrong values"},        {"non-finite", "gives a NaN or an infinity"},
      {"unwritten", "leaves outputs unwritten"}, {"stray-write", "writes outside its output"},
      {"input-changed", "changes an input"},     {"error", "returns an error"},
      {"crash", "claims support, then crashes"}, {"timeout", "hangs"}};
  return phrases.at(kind);
}

}  // namespace

std::string BugReport::compile_line() const {
  std::string line = "cc " + shell_word((path.starts_with('-') ? "./" : "") + path);
  for (const std::string& word : program.compiler_arguments) line += " " + shell_word(word);
  line += " -o repro &&";
  for (const auto& [name, value] : ggml_environment())
    line += fmt::format(" {}={}", name, shell_word(value));
  return line + " ./repro";
}

std::string BugReport::file_text() const {
  return comment_line(result["case"]) +
         comment_line(fmt::format("On {} with ggml {}, this {}.", result.value("backend", ""),
                                  device["details"].value("version", ""),
                                  what_happens(result["kind"]))) +
         comment_line(
             "It exits 1 while the fault is there, 0 once it is mended, and 2 if it cannot run.") +
         comment_line(compile_line()) + program.source;
}

std::string BugReport::markdown() const {
  std::string facts = fmt::format(
      "ggml:     {}\ndevice:   {}, {}\nfeatures: {}\n", device["details"].value("version", ""),
      result.value("backend", ""), device.value("description", ""),
      fmt::join(device["features"].get<std::vector<std::string>>(), " "));
  if (result.contains("threads")) facts += fmt::format("threads:  {}\n", result["threads"].dump());
  Record seen = result;
  seen.erase("replay");
  const std::string lines =
      fmt::format("{}\n{}\n", result.value("case", ""), fmt::join(failure_lines(seen), "\n"));
  // GitHub takes 65,536 characters in an issue.
  const std::string file = file_text();
  const std::string listing =
      file.size() < 50'000
          ? "<details><summary>The program</summary>\n\n" + fenced("c", file) + "\n</details>\n"
          : "The program is too long to paste here: attach it.\n";
  return fmt::format(
      "# {} {}\n\n## What happens\n\n{}\n## Versions\n\n{}\n## To reproduce\n\n"
      "The program needs only ggml. It exits 1 while the fault is there, and 0 once it is "
      "mended.\n\n"
      "{}\n{}\nFound by {}:\n\n{}",
      result.value("op", ""), what_happens(result["kind"]), fenced("text", lines),
      fenced("text", facts), fenced("sh", compile_line() + "\n"), listing, version_text(),
      fenced("sh", result.value("replay", "") + "\n"));
}

}  // namespace test_ops
