#include <fmt/format.h>

#include <cstdlib>
#include <pugixml.hpp>

#include "harness/report/report.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

struct XmlOutput final : pugi::xml_writer {
  explicit XmlOutput(OutputFile& file) : out(file) {}
  void write(const void* data, size_t size) override {
    out.write({static_cast<const char*>(data), size});
  }

  OutputFile& out;
};

/// Given a null pointer, pugixml would leave tests out in silence.
void* allocate_or_throw(size_t bytes) {
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}

class JunitReport final : public Report {
 public:
  explicit JunitReport(OutputFile& out) : out_(out), root_(document_.append_child("testsuites")) {
    root_.append_attribute("name") = "test-ops";
    start_counts(root_);
  }

  void add(const Record& record) override {
    if (record["type"] == "run") seed_ = record["seed"];
    if (record["type"] == "watch") watched_ = watch_text(record);
    if (record["type"] == "summary") return finish(record);
    if (record["type"] == "unreadable") return add_unreadable(record);
    const auto counts = status_counts(record);
    if (counts.empty()) return;
    const std::string name = record.contains("fault") ? record["fault"].get<std::string>()
                             : record.contains("case")
                                 ? title_text(record).substr(record.value("backend", "").size() + 2)
                                 : record.value("where", record["type"].get<std::string>());
    pugi::xml_node test = add_test(record.value("backend", "selftest"), op_text(record), name);
    add_time(test, record.value("seconds", 0.0));
    if (failure_count(record) > 0) {
      const std::vector<Record> failed = failed_results(record);
      const Record& example = failed.empty() ? record : failed[0];
      const std::string status = example.value("status", "fail");
      mark(test, status == "fail" ? "failure" : "error", example.value("reason", "failed")).text() =
          fmt::format("{}", fmt::join(failure_lines(example), "\n")).c_str();
    } else if (!counts.contains("pass") || counts.at("pass") == 0) {
      mark(test, "skipped",
           record.value("status", "not judged") + ": " +
               record.value("known", record.value("reason", "")));
    }
  }

 private:
  static void start_counts(pugi::xml_node node) {
    for (const char* name : {"tests", "failures", "errors", "skipped"})
      node.append_attribute(name) = 0;
  }

  static void count(pugi::xml_node test, const std::string& name) {
    for (pugi::xml_node node : {test.parent(), test.parent().parent()}) {
      node.attribute(name.c_str()) = node.attribute(name.c_str()).as_int() + 1;
    }
  }

  static pugi::xml_node mark(pugi::xml_node test, const std::string& how,
                             const std::string& message) {
    count(test, how == "skipped" ? how : how + "s");
    pugi::xml_node node = test.append_child(how.c_str());
    node.append_attribute("message") = message.c_str();
    return node;
  }

  static void set_time(pugi::xml_node node, double seconds) {
    node.attribute("time") = fmt::format("{:.6f}", seconds).c_str();
  }

  static void add_time(pugi::xml_node test, double seconds) {
    set_time(test, seconds);
    set_time(test.parent(), test.parent().attribute("time").as_double() + seconds);
  }

  void add_unreadable(const Record& record) {
    const std::string name = unreadable_location(record) + "  " + record.value("text", "");
    mark(add_test("unreadable", "", name), record.value("skipped", false) ? "skipped" : "error",
         record.value("cause", ""));
  }

  pugi::xml_node add_test(const std::string& backend, const std::string& op,
                          const std::string& name) {
    pugi::xml_node suite = root_.find_child_by_attribute("testsuite", "name", backend.c_str());
    if (suite.empty()) {
      suite = root_.append_child("testsuite");
      suite.append_attribute("name") = backend.c_str();
      start_counts(suite);
      suite.append_attribute("time") = 0;
      pugi::xml_node seed = suite.append_child("properties").append_child("property");
      seed.append_attribute("name") = "seed";
      seed.append_attribute("value") = seed_.c_str();
    }
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = (op.empty() ? backend : backend + "." + op).c_str();
    test.append_attribute("name") = name.c_str();
    test.append_attribute("time") = 0;
    count(test, "tests");
    return test;
  }

  void finish(const Record& summary) {
    if (summary.contains("unjudged_nodes")) {
      mark(add_test("test-ops", "", "every node is judged"), "skipped", unjudged_text(summary))
          .text() = watched_.c_str();
    }
    if (is_incomplete(summary)) {
      mark(add_test("test-ops", "", "the run is complete"), "error",
           fmt::format("{}", fmt::join(summary_warnings(summary), "; ")));
    }
    root_.append_attribute("time") =
        fmt::format("{:.3f}", summary["seconds"].get<double>()).c_str();
    XmlOutput output(out_);
    document_.save(output, "  ");
    out_.flush();
  }

  OutputFile& out_;
  pugi::xml_document document_;
  pugi::xml_node root_;
  std::string seed_;
  std::string watched_;
};

}  // namespace

std::unique_ptr<Report> junit_report(OutputFile& out) {
  pugi::set_memory_management_functions(allocate_or_throw, std::free);
  return std::make_unique<JunitReport>(out);
}

}  // namespace test_ops
