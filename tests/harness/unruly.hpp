#pragma once

#include "tests/program.hpp"

namespace test_ops {

/// Runs unruly_plugin.c on rows of 30 to 41, with three profiles each.
class UnrulyTest : public ProgramTest {
 protected:
  UnrulyTest() {
    std::string cases;
    for (int length = 30; length < 42; ++length) cases += row(length) + "\n";
    write("rows.txt", cases);
    std::filesystem::copy_file(PROGRAM_DIR "/tests/libunruly.so", path("unruly.so"));
  }

  static std::string row(int length) {
    return fmt::format("SOFT_MAX(type=f32,ne=[{},3,1,1])", length);
  }

  /// `mode` may be followed by other variables.
  static std::string line(const std::string& mode, const std::string& arguments) {
    return fmt::format("MODE={} test-ops {} -b plugin:./unruly.so --cases rows.txt --output jsonl",
                       mode, arguments);
  }
  Ran unruly(const std::string& mode, const std::string& arguments = "-j 1") const {
    return shell(line(mode, arguments));
  }

  static std::vector<Record> failures(const Ran& ran) {
    std::vector<Record> results = ran.records("result");
    std::erase_if(results, [](const Record& result) { return !result.contains("kind"); });
    return results;
  }
};

}  // namespace test_ops
