#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "harness/json.hpp"

namespace test_ops {

using testing::HasSubstr;
using testing::Not;

inline const std::string small_case = " --case 'MUL_MAT(type_a=q5_1,type_b=f32,m=16,n=1,k=256)' ";

struct Ran {
  int status = 0;
  std::string out;
  std::string error;

  std::vector<Record> records(const std::string& type = "") const {
    std::vector<Record> found;
    std::istringstream lines(out);
    for (std::string line; std::getline(lines, line);) {
      Record record = Record::parse(line);
      if (type.empty() || record["type"] == type) found.push_back(std::move(record));
    }
    return found;
  }
  Record first(const std::string& type) const { return records(type).at(0); }
};

/// Runs shell lines as a user would, in a folder of their own, with the program on the PATH.
class ProgramTest : public testing::Test {
 protected:
  ProgramTest() : folder_(testing::TempDir() + "test-ops-XXXXXX") {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
  }
  ~ProgramTest() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(path(name)) << text;
  }
  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }

  Ran shell(const std::string& line) const {
    write(".script", fmt::format("cd '{}'; PATH='{}':$PATH\n{}\n", folder_, PROGRAM_DIR, line));
    const int status = std::system(
        fmt::format("bash '{0}/.script' >'{0}/.out' 2>'{0}/.error' </dev/null", folder_).c_str());
    return {WEXITSTATUS(status), read(".out"), read(".error")};
  }
  Ran run(const std::string& arguments) const { return shell("test-ops " + arguments); }
  Ran jsonl(const std::string& arguments) const { return run(arguments + " --output jsonl"); }

  void expect_pass(const std::string& arguments) const {
    const Ran ran = run(arguments);
    EXPECT_EQ(ran.status, 0) << arguments << "\n" << ran.out << ran.error;
  }
  void expect_refusal(const std::string& arguments, const std::string& message) const {
    const Ran ran = run(arguments);
    EXPECT_EQ(ran.status, 2) << arguments;
    EXPECT_THAT(ran.error, HasSubstr(message)) << arguments;
  }

 private:
  std::string folder_;
};

class GgmlTest : public ProgramTest {
 protected:
  explicit GgmlTest(std::string installed = GGML_PREFIX) : prefix(std::move(installed)) {}

  void SetUp() override {
    if (prefix.empty()) GTEST_SKIP() << "this ggml is not installed";
  }

  /// Before a command, puts a fault of wrong_kernels.c into the CPU backend.
  static std::string with_fault(const std::string& fault) {
    return fmt::format(
        "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 WRONG_KERNEL={} "
        "LD_PRELOAD='{}/tests/libwrong-kernels.so' ",
        fault, PROGRAM_DIR);
  }

  const std::string prefix;
  const std::string library_folder = prefix + "/lib";
  const std::string ggml = " --ggml-dir '" + library_folder + "' ";
};

/// On llama.cpp b9222, which has ggml 0.12.0.
class OldGgmlTest : public GgmlTest {
 protected:
  OldGgmlTest() : GgmlTest(OLD_GGML_PREFIX) {}
};

}  // namespace test_ops
