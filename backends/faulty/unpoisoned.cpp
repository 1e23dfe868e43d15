#include "backends/faulty/unpoisoned.hpp"

#include <algorithm>
#include <bit>
#include <random>

namespace test_ops {
namespace {

class UnpoisonedPrepared final : public Prepared {
 public:
  UnpoisonedPrepared(std::unique_ptr<Prepared> prepared, const Arena& arena)
      : prepared_(std::move(prepared)), arena_(arena) {}

  void upload(std::span<const std::byte> image) override {
    given_.assign(image.begin(), image.end());
    filled_ = given_;
    constexpr std::array poisons = {poison, signalling_f32, signalling_f16, signalling_bf16};
    std::minstd_rand random(arena_.slot_bytes);
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (size_t at = 0; at < filled_.size(); at += sizeof poison) {
      // Without this bit, the low half is a finite f16 or bf16 too.
      constexpr uint32_t large_exponent = 0x4000;
      if (std::ranges::count(poisons, load<uint32_t>(&filled_[at])) > 0)
        store(&filled_[at], std::bit_cast<uint32_t>(uniform(random)) & ~large_exponent);
    }
    // Packed weights have no poison, and may hold its bytes by chance.
    for_each_storage([&](const Storage& storage, int64_t start) {
      if (storage.layout.type.quantized())
        std::copy_n(&given_[start], storage.layout.extent(), &filled_[start]);
    });
    prepared_->upload(filled_);
  }

  void run(int64_t slots, int64_t repeats) override { prepared_->run(slots, repeats); }

  void download(std::span<std::byte> image) override {
    std::vector<std::byte> after(image.size());
    prepared_->download(after);
    for (size_t at = 0; at < image.size(); ++at)
      image[at] = after[at] == filled_[at] ? given_[at] : after[at];
    for_each_storage([&](const Storage& storage, int64_t start) {
      std::copy_n(&given_[start], storage.layout.extent(), &image[start]);
    });
    for (int64_t slot = 0; slot < slots(); ++slot) {
      for (const View& output : arena_.graph.outputs) {
        output.for_each_stretch([&](int64_t offset, int64_t bytes) {
          const int64_t start = arena_.offset(slot, output.storage) + offset;
          std::copy_n(&after[start], bytes, &image[start]);
        });
      }
    }
  }

 private:
  int64_t slots() const { return std::ssize(given_) / arena_.slot_bytes; }

  template <typename Action>
  void for_each_storage(Action action) const {
    for (int64_t slot = 0; slot < slots(); ++slot) {
      for (size_t i = 0; i < arena_.offsets.size(); ++i)
        action(arena_.graph.storages[i], arena_.offset(slot, i));
    }
  }

  std::unique_ptr<Prepared> prepared_;
  const Arena& arena_;
  /// The last image as it came, and as the kernel got it.
  std::vector<std::byte> given_;
  std::vector<std::byte> filled_;
};

}  // namespace

std::unique_ptr<Prepared> without_poison(std::unique_ptr<Prepared> prepared, const Arena& arena) {
  return std::make_unique<UnpoisonedPrepared>(std::move(prepared), arena);
}

}  // namespace test_ops
