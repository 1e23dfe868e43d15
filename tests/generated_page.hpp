#pragma once

#include <gtest/gtest.h>

#include <fstream>

#include "harness/files.hpp"

namespace test_ops {

/// Holds a page of docs/ to this text, from its comment on generated text to its end.
inline void expect_generated_end(const std::string& name, const std::string& text) {
  const std::string page = read_text_file(SOURCE_DIR "/docs/" + name);
  const size_t mark = page.find("<!-- The rest is generated");
  ASSERT_NE(mark, std::string::npos);
  const std::string fresh = page.substr(0, page.find('\n', mark) + 1) + text;
  if (page == fresh) return;
  std::ofstream(PROGRAM_DIR "/" + name) << fresh;
  ADD_FAILURE() << "the page is out of date: cp " PROGRAM_DIR "/" << name << " docs/" << name;
}

}  // namespace test_ops
