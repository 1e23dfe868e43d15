// TRANSFER: the moving of rows into, out of and within a device.
#include "ops/movement/transfer.hpp"

#include <cstring>

#include "ops/cases/groups.hpp"
#include "ops/memory/staging.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct TransferOfRows {
  static constexpr std::string_view name = "TRANSFER";
  static constexpr Axes axes = row_axes;

  int64_t call = 0;
  Type type{};
  int64_t length = 33;
  int64_t rows = 3;
  /// The elements before each row of the destination. The source has twice as many.
  int64_t gap = 0;
  bool view = false;

  Fields fields() {
    Field function = named_field("call", call, transfer_names);
    function.shown = Shown::always;
    return {function,
            {"type", &type, Shown::always},
            {"length", &length, Shown::always},
            {"rows", &rows, Shown::always},
            {"gap", &gap},
            {"view", &view}};
  }

  Graph graph() const {
    require_choice("call", call, transfer_names);
    require_counts("length and rows", {length, rows});
    require(gap >= 0 && gap <= 1 << 20, "gap must be from 0 to {}", 1 << 20);
    require(type == Type{} || type.name == "f16", "type must be f32 or f16");
    Graph result;
    const auto rows_after = [&](const char* tensor, int64_t lead) {
      View corner =
          result.add_corner(tensor, type, {lead + length, rows, 1, 1}, {length, rows, 1, 1});
      corner.offset = type.bytes(lead);
      return corner;
    };
    const View source = rows_after("source", 2 * gap);
    const View destination = rows_after("out", gap);
    result.inputs = {source};
    result.outputs = {result.apply("out", ops::cpy, {source, destination})};
    result.staging = std::make_shared<const Staging>(
        Staging{.graph = result, .transfer = TransferCall{static_cast<Transfer>(call), view}});
    return result;
  }

  /// A row may be a call of its own, which waits for the device.
  double work() const { return elementwise_work({length + 500, rows, 1, 1}); }

  void generate(const Sample& sample) const {
    if (static_cast<Transfer>(call) != Transfer::memset) return draw_moved_values(sample, 0, type);
    // Repeated, these bytes are normal numbers in both types.
    Stream stream = sample.stream(0);
    for (int64_t row = 0; row < rows; ++row)
      std::memset(sample.input(0).row(row), static_cast<int>(stream.between(0x04, 0x7B)),
                  type.bytes(length));
  }

  static std::vector<TransferOfRows> suite(const SuiteRequest& request) {
    SuiteCases<TransferOfRows> cases{{{}}};
    // Backends stage a long row in pieces, and may have another path for aligned ones.
    RoundRobin<Pair> sizes(
        {{1, 1}, {33, 3}, {64, 17}, {4099, 2}, {(1 << 18) + 3, 2}, {2, 300}, {256, 1}});
    for (const Choice& function : transfer_names) {
      for (const Type& own : {Type{}, type_named("f16")}) {
        for (const int64_t lead : {0, 1, 64}) {
          for (const bool through_views : {false, true}) {
            const auto [row_length, row_count] = sizes.next();
            cases.standard.push_back(
                {function.number, own, row_length, row_count, lead, through_views});
          }
        }
      }
    }
    return cases.of(request);
  }
};

}  // namespace

void add_transfer_op(Recipes& ops) {
  ops.push_back(describe(Family::movement, TransferOfRows{}));
}

}  // namespace test_ops
