#pragma once

#include <functional>

namespace test_ops::watch {

/// While it lives, a fatal signal calls the function before it takes its usual course.
class LastWords {
 public:
  explicit LastWords(std::function<void(int signal)> say);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

 private:
  std::function<void(int)> say_;
};

}  // namespace test_ops::watch
