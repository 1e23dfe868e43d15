#include "harness/report/formats/quoting.hpp"
#include "harness/report/report.hpp"
#include "harness/report/table_row.hpp"

namespace test_ops {
namespace {

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return enclosed(value.is_null() ? "" : value.dump(), '"');
  return csv_text(value.get<std::string>());
}

class CsvReport final : public Report {
 public:
  explicit CsvReport(OutputFile& out) : out_(out) {}

  void add(const Record& record) override {
    if (record["type"] == "run") {
      run_ = record;
      write_line([](std::string_view name) { return Json(name); });
    } else if (const Json row = table_row(run_, record); row.is_object()) {
      write_line([&](std::string_view name) { return row.value(std::string(name), Json()); });
    }
    out_.flush();
  }

 private:
  template <typename Cell>
  void write_line(Cell cell) {
    std::string line;
    for (const Column& column : table_columns()) {
      if (column.in_csv) line += (line.empty() ? "" : ",") + csv_cell(cell(column.name));
    }
    out_.write(line + "\n");
  }

  OutputFile& out_;
  Record run_;
};

}  // namespace

std::unique_ptr<Report> csv_report(OutputFile& out) {
  return std::make_unique<CsvReport>(out);
}

}  // namespace test_ops
