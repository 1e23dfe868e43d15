#include "backends/ggml/running/transfers.hpp"

namespace test_ops::ggml {
namespace {

std::string symbol_of(Transfer function) {
  return "ggml_backend_tensor_" +
         std::string(transfer_names.at(static_cast<size_t>(function)).name);
}

/// The rows of the source or of the destination, on the device and in a copy on the host.
struct RowsToMove {
  Tensor* whole;
  std::vector<std::byte> host_copy;
  /// What a call names, and where the first row lies in that.
  Tensor* named;
  size_t offset;
  size_t stride;
  std::byte* first_on_host;
  /// A view of each.
  std::vector<Tensor*> each;
};

class TransferRun {
 public:
  TransferRun(const Library& ggml, Queue* queue, TransferCall call, const View& source)
      : ggml_(ggml),
        queue_(queue),
        call_(call),
        function_(ggml.symbol(symbol_of(call.function))),
        count_(source.layout.rows()),
        row_bytes_(source.layout.type.bytes(source.layout.shape[0])),
        context_(ggml.new_context(2 * (count_ + 1) * ggml.tensor_overhead())) {}

  RowsToMove rows_of(const View& view, Tensor* whole) const {
    const auto stride = static_cast<size_t>(view.layout.strides[1]);
    const auto view_of = [&](size_t first, size_t count, size_t step) {
      Tensor* made =
          ggml_.view_4d(context_.get(), whole, view.layout.shape[0], static_cast<int64_t>(count), 1,
                        1, step, count * step, count * step, view.offset + first * stride);
      ggml_.backend_view_init(made);
      return made;
    };
    RowsToMove rows{whole,  std::vector<std::byte>(count_ * stride),
                    whole,  static_cast<size_t>(view.offset),
                    stride, nullptr,
                    {}};
    ggml_.backend_tensor_get(whole, rows.host_copy.data(), 0, rows.host_copy.size());
    rows.first_on_host = &rows.host_copy[view.offset];
    if (call_.takes_views) {
      rows.named = view_of(0, count_, stride);
      rows.offset = 0;
    }
    for (size_t row = 0; row < count_; ++row) rows.each.push_back(view_of(row, 1, row_bytes_));
    return rows;
  }

  void move(const RowsToMove& from, const RowsToMove& to) const {
    if (call_.function < Transfer::get) {
      across_host(to, from);
    } else if (call_.function < Transfer::copy) {
      across_host(from, to);
      ggml_.backend_synchronize(queue_);
      ggml_.backend_tensor_set(to.whole, to.host_copy.data(), 0, to.host_copy.size());
    } else {
      within_device(from, to);
    }
    ggml_.backend_synchronize(queue_);
  }

 private:
  template <typename... Arguments>
  void call(Arguments... arguments) const {
    reinterpret_cast<void (*)(Arguments...)>(function_)(arguments...);
  }

  /// A function that sets and the one that gets have the same parameters.
  void across_host(const RowsToMove& device, const RowsToMove& host) const {
    std::vector<size_t> offsets;
    std::vector<size_t> host_offsets;
    for (size_t row = 0; row < count_; ++row) {
      offsets.push_back(device.offset + row * device.stride);
      host_offsets.push_back(row * host.stride);
    }
    std::byte* data = host.first_on_host;
    switch (call_.function) {
      case Transfer::set_2d:
      case Transfer::get_2d:
        return call(device.named, data, device.offset, row_bytes_, count_, device.stride,
                    host.stride);
      case Transfer::set_2d_async:
      case Transfer::get_2d_async:
        return call(queue_, device.named, data, device.offset, row_bytes_, count_, device.stride,
                    host.stride);
      case Transfer::set_n:
      case Transfer::get_n:
        if (!call_.takes_views)
          return call(std::vector(count_, device.whole).data(), data, offsets.data(),
                      std::vector(count_, row_bytes_).data(), host_offsets.data(), count_);
        return call(device.each.data(), data, std::vector(count_, size_t{0}).data(),
                    std::vector(count_, row_bytes_).data(), host_offsets.data(), count_);
      case Transfer::set_async:
      case Transfer::get_async:
        for (size_t row = 0; row < count_; ++row)
          call(queue_, device.named, data + host_offsets[row], offsets[row], row_bytes_);
        return;
      default:
        for (size_t row = 0; row < count_; ++row)
          call(device.named, data + host_offsets[row], offsets[row], row_bytes_);
    }
  }

  void within_device(const RowsToMove& from, const RowsToMove& to) const {
    if (call_.function == Transfer::copy_n) return call(from.each.data(), to.each.data(), count_);
    for (size_t row = 0; row < count_; ++row) {
      if (call_.function == Transfer::copy) call(from.each[row], to.each[row]);
      if (call_.function == Transfer::copy_async)
        call(queue_, queue_, from.each[row], to.each[row]);
      if (call_.function == Transfer::memset)
        call(to.named, static_cast<uint8_t>(from.first_on_host[row * from.stride]),
             to.offset + row * to.stride, row_bytes_);
    }
  }

  const Library& ggml_;
  Queue* queue_;
  TransferCall call_;
  void* function_;
  size_t count_;
  size_t row_bytes_;
  Library::ContextPointer context_;
};

}  // namespace

void require_function(const Library& ggml, Transfer function) {
  if (ggml.symbol(symbol_of(function)) == nullptr)
    throw Inexpressible("this ggml has no " + symbol_of(function));
}

void run_transfer(const Library& ggml, Queue* queue, TransferCall call, const Graph& graph,
                  const SampleTensors& tensors) {
  const View& source = graph.inputs[0].value();
  const View& destination = graph.outputs[0];
  const TransferRun run(ggml, queue, call, source);
  run.move(run.rows_of(source, tensors.storages[source.storage]),
           run.rows_of(destination, tensors.storages[destination.storage]));
}

}  // namespace test_ops::ggml
