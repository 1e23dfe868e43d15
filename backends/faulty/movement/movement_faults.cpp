#include <algorithm>
#include <bit>

#include "backends/faulty/node_faults.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

NodeFaultList::Trigger converts(const Operator& op, const char* from, const char* to) {
  return [&op, from, to](const NodeCall& c) {
    return c.node.is(op) && c.inputs[0].type.name == from && c.output.type.name == to;
  };
}

NodeFaultList::Kernel changing_values(float (*change)(float)) {
  return changing_rows([change](BoundedRow& row) {
    for (Bounded& value : row) value = change(static_cast<float>(value.value));
  });
}

/// Reads only the first two bytes of each row number.
void keep_16_bits_of_numbers(NodeCall c) {
  Tensor& numbers = c.inputs[1];
  std::vector<std::byte> narrowed(numbers.extent());
  for (int64_t at = 0; at < numbers.extent(); at += numbers.type.block_bytes)
    std::copy_n(numbers.data + at, 2, &narrowed[at]);
  numbers.data = narrowed.data();
  compute(c);
}

void truncate_to_q8_steps(BoundedRow& row) {
  for (auto block = row.begin(); block != row.end(); block += 32) {
    const double step = std::ranges::max(std::span(block, 32), {}, &Bounded::size).size() / 127;
    for (Bounded& value : std::span(block, 32))
      value = step == 0 ? 0 : std::trunc(value.value / step) * step;
  }
}

void add_conversion_faults(NodeFaultList& list) {
  list.add("bf16-truncated", "lost precision", "CPY drops the low bits of an f32 to make a bf16",
           wrong_numbers, converts(ops::cpy, "f32", "bf16"), changing_values([](float x) {
             return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & 0xFFFF0000);
           }));
  list.add("f16-ties-away", "formula",
           "SET_ROWS rounds a tie between two f16 values away from zero", wrong_numbers,
           converts(ops::set_rows, "f32", "f16"), changing_values([](float x) {
             return std::isnormal(x) ? std::bit_cast<float>(std::bit_cast<uint32_t>(x) | 1) : x;
           }));
  list.add("f16-subnormals-flushed", "value range", "CPY turns what is subnormal in f16 into zero",
           wrong_numbers, converts(ops::cpy, "f32", "f16"),
           changing_values([](float x) { return std::abs(x) < 0x1p-14F ? 0 * x : x; }));
  list.add("integer-rounded", "formula",
           "CPY rounds an f32 to the nearest integer, not toward zero", wrong_numbers,
           converts(ops::cpy, "f32", "i32"), changing_values([](float x) { return std::rint(x); }));
  list.add("negative-zero-lost", "formula",
           "DUP copies by adding zero, which drops the sign of a zero", wrong_numbers,
           converts(ops::dup, "f32", "f32"), changing_values([](float x) { return x + 0.0F; }));
  list.add("integers-through-f32", "lost precision", "GET_ROWS passes integers through an f32",
           wrong_numbers, converts(ops::get_rows, "i32", "i32"),
           changing_values([](float x) { return std::min(x, 2147483520.0F); }));
  list.add("quantizer-truncates", "block format",
           "SET_ROWS truncates to a q8_0 code, and does not round", wrong_numbers,
           converts(ops::set_rows, "f32", "q8_0"), changing_rows(truncate_to_q8_steps));
  list.add("nibbles-in-pairs", "block format",
           "CPY packs neighbours into a byte of q4_0, not values 16 apart", wrong_numbers,
           converts(ops::cpy, "f32", "q4_0"), changing_rows([](BoundedRow& row) {
             const BoundedRow right = row;
             for (size_t i = 0; i < row.size(); ++i)
               row[i] = right[i / 32 * 32 + i % 16 * 2 + i % 32 / 16];
           }));
}

void add_addressing_faults(NodeFaultList& list) {
  list.add(
      "row-number-in-16-bits", "narrow index", "GET_ROWS keeps a row's number in 16 bits",
      wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::get_rows) && c.inputs[0].shape[1] > 65536; },
      keep_16_bits_of_numbers);
  list.add(
      "place-in-16-bits", "narrow index", "SET_ROWS keeps a row's place in 16 bits", wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::set_rows) && c.output.shape[1] > 65536; },
      keep_16_bits_of_numbers);
  list.add(
      "places-of-first-batch", "layout", "SET_ROWS uses the first outer batch's list for all",
      wrong_numbers,
      [](const NodeCall& c) { return c.node.is(ops::set_rows) && c.inputs[1].shape[2] > 1; },
      [](NodeCall c) {
        c.inputs[1].shape[2] = 1;
        compute(c);
      });
  list.add(
      "dense-destination", "layout", "CPY takes a slice of a cache to be dense", {"stray-write"},
      [](const NodeCall& c) {
        return c.node.is(ops::cpy) && c.output.extent() > c.output.type.bytes(c.output.elements());
      },
      [](NodeCall c) {
        c.output.strides = Layout::dense(c.output.type, c.output.shape).strides;
        compute(c);
      });
  list.add(
      "transposed-batches", "tile tail", "CONT transposes batches in eights, and drops the rest",
      {"unwritten"},
      [](const NodeCall& c) {
        return c.node.is(ops::cont) && c.inputs[0].strides[0] > c.inputs[0].strides[1] &&
               c.output.shape[2] > 8 && c.output.shape[3] == 1;
      },
      [](NodeCall c) {
        c.inputs[0].shape[2] = c.output.shape[2] = c.output.shape[2] / 8 * 8;
        compute(c);
      });
}

}  // namespace

void add_movement_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  add_conversion_faults(list);
  add_addressing_faults(list);
}

}  // namespace test_ops
