#include "harness/report/html/case_table.hpp"

#include <zlib.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

/// The first one among its parameters, which for a product is the weights'.
std::string type_of(const Record& record) {
  const std::string parameters = record.value("params", "");
  const size_t key = parameters.find("type");
  const size_t start = key == std::string::npos ? key : parameters.find('=', key);
  if (start == std::string::npos) return "";
  return parameters.substr(start + 1, parameters.find(',', start) - start - 1);
}

int64_t percent_of_limit(const Record& record) {
  double share = record.value("closest", Json()).is_number() ? record["closest"].get<double>() : 0;
  if (record.value("status", "") == "pass" && record.value("nmse", Json()).is_number() &&
      record.value("threshold", Json()) > 0)
    share = record["nmse"].get<double>() / record["threshold"].get<double>();
  return static_cast<int64_t>(std::ceil(100 * std::min(share, 1.0)));
}

std::string deflated_base64(const std::string& text) {
  std::vector<Bytef> bytes(compressBound(text.size()));
  uLongf size = bytes.size();
  if (compress(bytes.data(), &size, reinterpret_cast<const Bytef*>(text.data()), text.size()) !=
      Z_OK)
    throw std::bad_alloc();
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const Bytef*, 6, 8>>;
  return {Base64(bytes.data()), Base64(bytes.data() + size)};
}

}  // namespace

void CaseTable::Row::add(const std::map<std::string, int64_t>& more, int64_t share) {
  for (const auto& [status, count] : more) {
    if (count > 0) counts[status] += count;
  }
  closest = std::max(closest, share);
}

void CaseTable::add(const Record& record) {
  const Json& type = record["type"];
  if (type != "result" && type != "sweep" && type != "support") return;
  const std::string backend = record.value("backend", "");
  const std::string op = op_text(record);
  const auto counts = status_counts(record);
  Row& row = rows_[{backend, op, type_of(record)}][record.value("case", "")];
  row.add(counts, percent_of_limit(record));
  for (const Record& failure : failed_results(record)) {
    row.remarks.push_back({failure["status"], failure.value("data", ""),
                           failure.value("reason", ""), failure.value("replay", "")});
  }
  const std::string reason = record.value("known", record.value("reason", ""));
  for (const std::string status : {"known", "unsupported", "skipped", "inconclusive"}) {
    if (!counts.contains(status) || counts.at(status) == 0) continue;
    Gap& gap = gaps_[{backend, status, reason}];
    gap.samples += counts.at(status);
    gap.ops.insert(op);
    const Json remark = {status, status == "unsupported" ? "" : record.value("data", ""), reason,
                         status == "known" ? record.value("replay", "") : ""};
    if (row.remarks.empty() || row.remarks.back() != remark) row.remarks.push_back(remark);
  }
}

std::string CaseTable::packed_rows() const {
  std::string text;
  for (const auto& [group, rows] : rows_) {
    for (const auto& [subject, row] : rows) {
      text += text.empty() ? "" : ",";
      text += Json::array({row.closest, row.counts, group, subject, row.remarks}).dump();
    }
  }
  return deflated_base64("[" + text + "]");
}

Json CaseTable::overview() const {
  Json folded = Json::array();
  for (const auto& [group, rows] : rows_) {
    Row all;
    for (const auto& entry : rows) all.add(entry.second.counts, entry.second.closest);
    folded.push_back({all.closest, all.counts, group});
  }
  return folded;
}

Json CaseTable::gaps() const {
  Json gaps = Json::array();
  for (const auto& [key, gap] : gaps_) {
    gaps.push_back({{"backend", key[0]},
                    {"status", key[1]},
                    {"reason", key[2]},
                    {"samples", gap.samples},
                    {"ops", gap.ops}});
  }
  return gaps;
}

}  // namespace test_ops
