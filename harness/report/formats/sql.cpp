#include <fmt/format.h>

#include "harness/report/formats/quoting.hpp"
#include "harness/report/report.hpp"
#include "harness/report/table_row.hpp"

namespace test_ops {
namespace {

class SqlReport final : public Report {
 public:
  explicit SqlReport(OutputFile& out) : out_(out) {}

  void add(const Record& record) override {
    std::vector<std::string> items;
    if (record["type"] == "run") {
      run_ = record;
      for (const Column& column : table_columns())
        items.push_back(fmt::format("{} {}", column.name, column.sql_type));
      out_.write(fmt::format("CREATE TABLE IF NOT EXISTS test_backend_ops (\n  {}\n);\nBEGIN;\n",
                             fmt::join(items, ",\n  ")));
    } else if (const Json row = table_row(run_, record); row.is_object()) {
      for (const Column& column : table_columns()) {
        const Json value = row.value(std::string(column.name), Json());
        items.push_back(value.is_string()   ? enclosed(value.get<std::string>(), '\'')
                        : value.is_number() ? value.dump()
                                            : "NULL");
      }
      out_.write(
          fmt::format("INSERT INTO test_backend_ops VALUES ({});\n", fmt::join(items, ", ")));
    }
    if (record["type"] == "summary") out_.write("COMMIT;\n");
    out_.flush();
  }

 private:
  OutputFile& out_;
  Record run_;
};

}  // namespace

std::unique_ptr<Report> sql_report(OutputFile& out) {
  return std::make_unique<SqlReport>(out);
}

}  // namespace test_ops
