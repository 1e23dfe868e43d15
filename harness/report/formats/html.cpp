#include "harness/report/formats/page.html.hpp"
#include "harness/report/formats/page.js.hpp"
#include "harness/report/report.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

/// The page draws itself from the records, which it holds as JSON.
class HtmlReport final : public Report {
 public:
  explicit HtmlReport(OutputFile& out) : out_(out) {}

  void add(const Record& record) override {
    Record shown = record;
    if (record["type"] == "result" && failure_count(record) == 0) {
      for (const char* key : {"params", "inputs", "replay", "position", "path"}) shown.erase(key);
    }
    for (const Record& failure : failed_results(record)) {
      shown["failure_texts"].push_back({{"title", title_text(failure)},
                                        {"lines", failure_lines(failure)},
                                        {"replay", failure.value("replay", "")},
                                        {"map", failure.value("error_map", Json::array())}});
    }
    if (const std::string notice = notice_text(record); !notice.empty()) shown["notice"] = notice;
    if (record["type"] == "summary")
      shown.update({{"text", counts_text(record)}, {"warnings", summary_warnings(record)}});
    records_ += records_.empty() ? "[" : ",\n";
    // With no "<" in it, no text can end the script element.
    for (const char letter : shown.dump(-1, ' ', false, Json::error_handler_t::replace)) {
      records_ += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
    }
    if (record["type"] != "summary") return;
    out_.write(embedded::page_html);
    out_.write("<script type=\"application/json\" id=\"records\">" + records_ +
               "]</script>\n<script>\n");
    out_.write(embedded::page_js);
    out_.write("</script>\n</body>\n</html>\n");
    out_.flush();
  }

 private:
  OutputFile& out_;
  std::string records_;
};

}  // namespace

std::unique_ptr<Report> html_report(OutputFile& out) {
  return std::make_unique<HtmlReport>(out);
}

}  // namespace test_ops
