#include "backends/ggml/reproducer/main_text.hpp"

#include "backends/ggml/reproducer/c_text.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops::ggml {

void MainText::load_backends(const std::string& module_folder) {
  line("setvbuf(stdout, NULL, _IONBF, 0);");
  line(
      "if (ggml_backend_dev_count() == 0) ggml_backend_load_all_from_path(argc > 1 ? argv[1] : "
      "{});",
      c_string(module_folder));
}

void MainText::catch_deaths() {
  line(
      "signal(SIGABRT, died), signal(SIGSEGV, died), signal(SIGBUS, died), signal(SIGFPE, "
      "died);");
  if (shown_.timeout_seconds > 0) line("signal(SIGALRM, died), alarm({});", shown_.timeout_seconds);
}

void MainText::fill(const std::string& name, const Type& type, const Filling& filling) {
  if (filling.pattern.empty()) return;
  const CArray array = c_array(type, filling.pattern);
  const std::string opening = fmt::format("FILL({}, {},", name, array.element_type);
  for (const std::string& part : wrapped_list(opening, array.elements, ");")) line("{}", part);
  std::vector<std::string> calls;
  for (const auto& [index, value] : filling.exceptions)
    calls.push_back(fmt::format("put({}, {}, {})", name, index, c_float(value)));
  if (calls.empty()) return;
  const std::string first = calls.front() + (calls.size() > 1 ? "," : "");
  calls.erase(calls.begin());
  for (const std::string& part : wrapped_list(first, calls, ";")) line("{}", part);
}

void MainText::check_outputs(const Graph& graph, const std::vector<Tensor*>& outputs,
                             const Transcript& names) {
  using enum Reproduction::Criterion;
  if (shown_.intact) {
    const auto [offset, word] = *shown_.intact;
    line("check(\"untouched memory\", bytes, {}, {}, 0);", offset,
         int{static_cast<int8_t>(word >> 8 * (offset % 4))});
  }
  for (const OutputCheck& check : shown_.checks) {
    const std::string last = shown_.criterion == same_as_seen ? ", " + c_double(check.seen)
                             : shown_.criterion == squares
                                 ? ""
                                 : ", " + c_float(static_cast<float>(check.tolerance));
    const int64_t earlier_copies = arena_.graph.staging ? arena_.graph.staging->copies - 1 : 0;
    const int64_t index =
        check.index + earlier_copies * arena_.graph.outputs[check.output].layout.elements();
    line("check({}, {}, {}, {}{});",
         c_string(graph.storages[graph.outputs[check.output].storage].name),
         names.name_of(outputs[check.output]), index, c_double(check.right), last);
  }
  if (shown_.most_drift) {
    line("compare_with_first_round({}, {});", names.name_of(outputs[shown_.checks[0].output]),
         c_double(*shown_.most_drift));
  }
}

void MainText::give_verdict() {
  using enum Reproduction::Criterion;
  if (shown_.checks.empty() && !shown_.intact)
    return line("return puts(\"it ran to the end\"), 0;");
  std::string fault = "wrong > 0";
  if (shown_.criterion == squares) {
    const double limit = shown_.squares_limit * shown_.rounds;
    line("printf(\"the squared errors add up to %.3g, and may reach {:.3g}\\n\", wrong);", limit);
    fault = fmt::format("!(wrong <= {})", c_double(limit));
  } else if (shown_.criterion == same_as_seen) {
    fault = fmt::format("wrong == {}", shown_.checks.size() * shown_.rounds);
  }
  line("puts({0} ? \"the fault is there\" : \"the fault is gone\");", fault);
  line("return {};", fault);
}

std::string MainText::finish() {
  give_verdict();
  return fmt::format("\nint main(int argc, char ** argv) {{\n{}}}\n", body_);
}

std::vector<std::string> compiler_arguments(const Installation& installation) {
  const std::string folder = installation.library.parent_path();
  // An installed libggml has no search path for its backends, and inherits only the old kind.
  // -Wl would split the folder at a comma.
  return {"-I" + installation.header_folder().string(),
          "-L" + folder,
          "-Wl,--disable-new-dtags",
          "-Xlinker",
          "-rpath=" + folder,
          "-lggml",
          "-lggml-base",
          "-lm"};
}

}  // namespace test_ops::ggml
