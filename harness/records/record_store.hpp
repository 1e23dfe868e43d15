#pragma once

#include <cstdio>
#include <memory>

#include "harness/json.hpp"

namespace test_ops {

/// Keeps records in a temporary file until they are needed, since their own file may be a pipe.
/// Every failure is a std::invalid_argument.
class RecordStore {
 public:
  struct Handle {
    int64_t offset = 0;
    size_t bytes = 0;
  };

  RecordStore();

  Handle put(const Record& record);
  Record get(Handle handle) const;

 private:
  void check(bool succeeded) const;

  std::string folder_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  int64_t size_ = 0;
};

}  // namespace test_ops
