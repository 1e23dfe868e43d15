// A line with the format and a checksum, a line of JSON, and the tensors' bytes in their order.
#include <xxhash.h>

#include <filesystem>

#include "harness/files.hpp"
#include "harness/samples/captures/capture.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr std::string_view capture_magic = "test-ops capture ";
constexpr std::string_view capture_format = "1 ";

std::string checksum_of(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

CapturedTensor take_tensor(const Json& entry, std::string_view& rest) {
  CapturedTensor tensor{entry.at("name"),
                        {entry.at("type"), entry.at("block_size"), entry.at("block_bytes")},
                        entry.at("shape"),
                        entry.at("picks"),
                        {}};
  require_counts("a block's size", {tensor.type.block_size, tensor.type.block_bytes});
  require_positive("a shape", tensor.shape);
  for (size_t axis = 0; axis < tensor.picks.size(); ++axis) {
    const auto is_inside = [&](int64_t index) { return index >= 0 && index < tensor.shape[axis]; };
    require(std::ranges::all_of(tensor.picks[axis], is_inside), "a row lies outside its tensor");
  }
  require(tensor.picks[0].empty() || !tensor.type.quantized(), "it holds parts of blocks");
  const auto [lanes, rows, batches, outer] = picked_shape(tensor.shape, tensor.picks);
  const int64_t size = checked_product(
      {lanes / tensor.type.block_size, tensor.type.block_bytes, rows, batches, outer});
  require(size <= std::ssize(rest), "it has fewer bytes than its tensors need");
  const auto bytes = std::as_bytes(std::span(rest).first(size));
  tensor.bytes.assign(bytes.begin(), bytes.end());
  rest.remove_prefix(size);
  return tensor;
}

Capture parse_capture(std::string_view rest) {
  std::string_view first = take_line(rest);
  require(first.starts_with(capture_magic),
          "it is not a capture; `test-ops watch --save` writes those");
  first.remove_prefix(capture_magic.size());
  require(first.starts_with(capture_format) || rest.empty(),
          "it needs a newer test-ops, or is damaged");
  require(first == std::string(capture_format) + checksum_of(rest),
          "it is damaged or cut off: its checksum does not match");
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth <= 8, "it is damaged: its header is nested too deeply");
    return true;
  };
  try {
    const Json header = Json::parse(take_line(rest), limit_depth);
    Capture capture{header.at("case"), header.at("threads"), header.at("origin"), {}};
    for (const Json& entry : header.at("tensors"))
      capture.tensors.push_back(take_tensor(entry, rest));
    require(rest.empty(), "it has more bytes than its tensors need");
    return capture;
  } catch (const Json::exception& error) {
    throw std::invalid_argument(fmt::format("it is damaged: {}", error.what()));
  }
}

}  // namespace

Capture Capture::read(const std::string& path) {
  return with_context("--capture " + path, [&] {
    std::error_code unknown;
    const uintmax_t size = std::filesystem::file_size(path, unknown);
    require(!unknown, "cannot read it: {}", unknown.message());
    require(size <= largest_capture_bytes, "it is over the limit of {} MiB",
            largest_capture_bytes >> 20);
    Capture capture = parse_capture(read_file(path));
    capture.check();
    return capture;
  });
}

void Capture::write(const std::string& path) const {
  Json header = {
      {"case", case_text}, {"threads", threads}, {"origin", origin}, {"tensors", Json::array()}};
  std::string data;
  for (const CapturedTensor& tensor : tensors) {
    header["tensors"].push_back({{"name", tensor.name},
                                 {"type", tensor.type.name},
                                 {"block_size", tensor.type.block_size},
                                 {"block_bytes", tensor.type.block_bytes},
                                 {"shape", tensor.shape},
                                 {"picks", tensor.picks}});
    data.append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
  }
  data.insert(0, header.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
  data.insert(0, fmt::format("{}{}{}\n", capture_magic, capture_format, checksum_of(data)));
  require(data.size() <= largest_capture_bytes, "it would be over {} MiB",
          largest_capture_bytes >> 20);
  write_file(path, {data});
}

}  // namespace test_ops
