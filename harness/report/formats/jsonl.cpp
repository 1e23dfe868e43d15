#include "harness/report/report.hpp"

namespace test_ops {
namespace {

class JsonlReport final : public Report {
 public:
  explicit JsonlReport(OutputFile& out) : out_(out) {}

  void add(const Record& record) override {
    out_.write(record.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
    out_.flush();
  }

 private:
  OutputFile& out_;
};

}  // namespace

std::unique_ptr<Report> jsonl_report(OutputFile& out) {
  return std::make_unique<JsonlReport>(out);
}

}  // namespace test_ops
