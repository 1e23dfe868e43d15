// MUL_MAT kernels that do the right arithmetic on the wrong rows, columns or batches.

#include <algorithm>

#include "backends/faulty/fault.hpp"

namespace test_ops {
namespace {

using kernels::compute;
using kernels::Format;
using kernels::is_quantized;
using Product = kernels::MulMatCall;
using Products = FaultList<Product>;

Product one_batch(Product call, int64_t batch) {
  call.weights.data = call.weight_row(batch, 0);
  call.activations.data = call.column(batch, 0);
  call.out += batch * call.m * call.n;
  call.batches = call.outer_batches = 1;
  return call;
}

std::vector<float> products_of(Product call) {
  std::vector<float> products(call.m * call.n * call.all_batches());
  call.out = products.data();
  compute(call);
  return products;
}

/// The loads of a pair's second row are clamped to the matrix, but its store is not. The next
/// column overwrites the extra value, so only the last column's stays.
void store_rows_in_pairs(const Product& call) {
  const std::vector<float> products = products_of(call);
  for (int64_t start = 0; start < std::ssize(products); start += call.m) {
    for (int64_t row = 0; row < call.m; row += 2) {
      call.out[start + row] = products[start + row];
      call.out[start + row + 1] = products[start + std::min(row + 1, call.m - 1)];
    }
  }
}

/// Computes each output from the row and column that `source` names, and skips a negative row.
template <typename Source>
void compute_remapped(const Product& call, Source source) {
  const std::vector<float> right = products_of(call);
  for (int64_t i = 0; i < std::ssize(right); ++i) {
    const auto [row, column] = source(i % call.m, i / call.m % call.n);
    if (row >= 0) call.out[i] = right[(i / call.m / call.n * call.n + column) * call.m + row];
  }
}

auto only_rows_below(int64_t end) {
  return [end](int64_t row, int64_t column) { return std::pair(row < end ? row : -1, column); };
}

void add_tail_faults(Products& list) {
  list.add(
      "row-pair-store", "tile tail", "stores two rows when one is left", {"stray-write"},
      [](const Product& c) { return is_quantized(c.weights.format) && c.n == 2 && c.m % 2 == 1; },
      store_rows_in_pairs);
  list.add(
      "block-pairs", "tile tail", "takes q5_0 blocks in pairs, and drops an odd one",
      [](const Product& c) {
        return c.weights.format == Format::q5_0 && c.k > 32 && c.k / 32 % 2 == 1;
      },
      [](Product c) {
        c.k -= 32;
        compute(c);
      });
  list.add(
      "last-product", "tile tail", "drops the last product of a long f16 row",
      [](const Product& c) { return c.weights.format == Format::f16 && c.k > 4096; },
      [](Product c) {
        --c.k;
        compute(c);
      });
  list.add(
      "row-tile-clamp", "tile tail", "a ragged tile of 128 rows clamps its last row one short",
      [](const Product& c) {
        return c.weights.format == Format::q6_K && c.n > 8 && c.m > 128 && c.m % 128 != 0;
      },
      [](Product c) {
        compute_remapped(c,
                         [&](int64_t i, int64_t j) { return std::pair(std::min(i, c.m - 2), j); });
      });
  list.add(
      "seven-columns", "kernel hand-over", "the kernel for 7 columns reads the sixth twice",
      [](const Product& c) { return c.weights.format == Format::iq4_nl && c.n == 7; },
      [](Product c) {
        compute_remapped(
            c, [](int64_t i, int64_t j) { return std::pair(i, std::min<int64_t>(j, 5)); });
      });
  list.add(
      "hand-over-gap", "kernel hand-over",
      "n=32 is too large for one kernel and too small for the next", {"unwritten"},
      [](const Product& c) { return c.weights.format == Format::q3_K && c.n == 32; },
      [](Product c) {
        if (c.n < 32 || c.n > 32) compute(c);
      });
  list.add(
      "column-tile-wrap", "kernel hand-over", "columns past 512 reuse the first ones' activations",
      [](const Product& c) { return c.weights.format == Format::q2_K && c.n > 512; },
      [](Product c) {
        compute_remapped(c, [](int64_t i, int64_t j) { return std::pair(i, j % 512); });
      });
}

void add_size_faults(Products& list) {
  list.add(
      "rows-per-sm", "device size", "gives 114 SMs equal shares of rows, and loses a lone leftover",
      {"unwritten"}, [](const Product& c) { return c.m > 114 && c.m % 114 == 1; },
      [](Product c) { compute_remapped(c, only_rows_below(c.m - 1)); });
  list.add(
      "split-leftover", "device size",
      "a 1:0 row split leaves the rows past the last tile to the idle device", {"unwritten"},
      [](const Product& c) { return c.m >= 32000 && c.m % 64 != 0; },
      [](Product c) { compute_remapped(c, only_rows_below(c.m / 64 * 64)); });
  list.add(
      "batch-per-thread", "launch limit", "sets up batches with one thread each, in one block",
      {"unwritten"}, [](const Product& c) { return c.n > 8 && c.outer_batches > 1024; },
      [](Product c) {
        c.outer_batches = 1024;
        compute(c);
      });
  list.add(
      "columns-in-grid-y", "launch limit", "uses the column count as a grid's y", {"unwritten"},
      [](const Product& c) { return c.n > 65535; },
      [](Product c) {
        compute_remapped(c, [](int64_t i, int64_t j) { return std::pair(j < 65535 ? i : -1, j); });
      });
  list.add(
      "row-in-16-bits", "narrow counter", "keeps the row number in 16 bits",
      [](const Product& c) { return c.m > 65536; },
      [](Product c) {
        compute_remapped(c, [](int64_t i, int64_t j) { return std::pair(i % 65536, j); });
      });
}

void add_layout_faults(Products& list) {
  list.add(
      "dense-weight-rows", "layout", "takes the stride of quantized rows from their length",
      [](const Product& c) {
        return is_quantized(c.weights.format) && c.all_batches() == 1 &&
               c.weights.row != c.weight_row_bytes;
      },
      [](Product c) {
        c.weights.row = c.weight_row_bytes;
        compute(c);
      });
  list.add(
      "odd-column-stride", "layout", "counts the activations' stride in pairs of floats",
      {"unwritten", "non-finite"},
      [](const Product& c) {
        return c.activations.format == Format::f32 && c.activations.element == 4 && c.n > 1 &&
               c.k % 2 == 0 && c.activations.row % 8 != 0;
      },
      [](Product c) {
        c.activations.row -= 4;
        compute(c);
      });
  list.add(
      "cyclic-broadcast", "layout", "shares outer batches of weights cyclically, not in runs",
      [](const Product& c) {
        return c.outer_sharing > 2 || (c.outer_sharing > 1 && c.sharing > 2);
      },
      [](Product c) {
        for (int64_t batch = 0; batch < c.all_batches(); ++batch) {
          const int64_t outer = batch / c.batches % (c.outer_batches / c.outer_sharing);
          Product part = one_batch(c, batch);
          part.weights.data =
              c.weight_row(outer * c.outer_sharing * c.batches + batch % c.batches, 0);
          compute(part);
        }
      });
  list.add(
      "stride-of-one", "layout", "derives the outer stride from a batch dimension of 1",
      [](const Product& c) {
        return c.batches == 1 && c.outer_batches > c.outer_sharing &&
               c.weights.batch != c.weights.outer_batch;
      },
      [](Product c) {
        c.weights.outer_batch = c.weights.batch;
        compute(c);
      });
}

}  // namespace

void add_mul_mat_index_faults(std::vector<Fault>& faults) {
  Products list(faults);
  add_tail_faults(list);
  add_size_faults(list);
  add_layout_faults(list);
}

}  // namespace test_ops
