#include "harness/records/record_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "ops/require.hpp"

namespace test_ops {

RecordStore::RecordStore() {
  std::error_code error;
  folder_ = std::filesystem::temp_directory_path(error);
  require(!error, "TMPDIR is no folder for temporary files: {}", error.message());
  std::string path = folder_ + "/test-ops-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  check(descriptor >= 0 && unlink(path.c_str()) == 0);
  file_.reset(fdopen(descriptor, "w"));
  check(file_ != nullptr);
}

void RecordStore::check(bool succeeded) const {
  require(succeeded,
          "cannot keep records in a temporary file in '{}': {}; set TMPDIR to another folder",
          folder_, std::strerror(errno));
}

RecordStore::Handle RecordStore::put(const Record& record) {
  const std::vector<uint8_t> bytes = Record::to_msgpack(record);
  check(std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
  size_ += std::ssize(bytes);
  return {size_ - std::ssize(bytes), bytes.size()};
}

Record RecordStore::get(Handle handle) const {
  std::vector<uint8_t> bytes(handle.bytes);
  check(std::fflush(file_.get()) == 0 &&
        pread(fileno(file_.get()), bytes.data(), bytes.size(), handle.offset) == std::ssize(bytes));
  return Record::from_msgpack(bytes);
}

}  // namespace test_ops
