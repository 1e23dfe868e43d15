#include "harness/report/html/case_table.hpp"
#include "harness/report/html/cases.js.hpp"
#include "harness/report/html/charts.js.hpp"
#include "harness/report/html/elements.js.hpp"
#include "harness/report/html/page.html.hpp"
#include "harness/report/html/page.js.hpp"
#include "harness/report/report.hpp"
#include "harness/report/text.hpp"
#include "ops/cases/case.hpp"

namespace test_ops {
namespace {

Json failure_view(const Record& failure) {
  return {{"title", title_text(failure)},
          {"op", op_text(failure)},
          {"lines", failure_lines(failure)},
          {"replay", failure.value("replay", "")},
          {"map", failure.value("error_map", Json::array())}};
}

/// With no "<" in it, no text can end the script element.
std::string as_script_data(const Json& data) {
  std::string text;
  for (const char letter : data.dump())
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return text;
}

/// The page draws itself from the JSON that it holds.
class HtmlReport final : public Report {
 public:
  explicit HtmlReport(OutputFile& out) : out_(out) {}

  void add(const Record& record) override {
    cases_.add(record);
    if (record["type"] == "result" || record["type"] == "support") return;
    Record& shown = records_.emplace_back(record);
    for (const Record& failure : failed_results(record))
      shown["failure_views"].push_back(failure_view(failure));
    if (const std::string notice = notice_text(record); !notice.empty()) shown["notice"] = notice;
    if (record["type"] != "summary") return;
    shown.update({{"text", counts_text(record)}, {"warnings", summary_warnings(record)}});
    shown["findings"] = Json::array();
    for (const Json& finding : record.value("findings", Json::array())) {
      shown["findings"].push_back({{"backend", finding["backend"]},
                                   {"title", finding_title(finding)},
                                   {"lines", finding_lines(finding)},
                                   {"example", failure_view(finding["example"])}});
    }
    write_page();
  }

 private:
  void write_page() {
    const Json data = {{"records", records_},
                       {"ops", op_names()},
                       {"overview", cases_.overview()},
                       {"gaps", cases_.gaps()},
                       {"packedRows", cases_.packed_rows()}};
    out_.write(embedded::page_html);
    out_.write(R"(<script type="application/json" id="report">)" + as_script_data(data) +
               "</script>\n<script>\n\"use strict\";\n");
    for (const std::string_view script :
         {embedded::elements_js, embedded::charts_js, embedded::cases_js, embedded::page_js})
      out_.write(script);
    out_.write("</script>\n</body>\n</html>\n");
    out_.flush();
  }

  OutputFile& out_;
  Json records_ = Json::array();
  CaseTable cases_;
};

}  // namespace

std::unique_ptr<Report> html_report(OutputFile& out) {
  return std::make_unique<HtmlReport>(out);
}

}  // namespace test_ops
