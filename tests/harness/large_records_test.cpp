// Record files that do not fit in memory.

#include "tests/program.hpp"

namespace test_ops {

class LargeRecords : public ProgramTest {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "ASan cannot start under ulimit -v";
#endif
    records = jsonl("-b faulty:f16-exp --case 'SOFT_MAX()' --data uniform --seed 1" + small_case)
                  .records();
    // What the program needs before it reads anything.
    while (within(0, "--version").status != 0 && start_megabytes_ < 1000) start_megabytes_ += 4;
  }

  Ran within(int more_megabytes, const std::string& arguments) const {
    return shell(fmt::format("ulimit -c 0 -v {}; test-ops {}",
                             (start_megabytes_ + more_megabytes) << 10, arguments));
  }

  /// One failure, and many copies of a pass that has these numbers in a field.
  void write_run(int copies, int numbers) {
    Record pass = records.at(2);
    pass["padding"] = std::vector(numbers, 1);
    records.back()["records"] = copies + 1;
    std::ofstream file(path("large.jsonl"));
    file << records[0] << "\n" << records[1] << "\n";
    const std::string line = pass.dump() + "\n";
    for (int i = 0; i < copies; ++i) file << line;
    file << records.back() << "\n";
  }

  std::vector<Record> records;

 private:
  int start_megabytes_ = 4;
};

TEST_F(LargeRecords, AreReadOneAtATime) {
  // As values, they would take 320 MB.
  write_run(2000, 10'000);
  EXPECT_THAT(within(32, "report - <large.jsonl").out, HasSubstr("2000 passed, 1 failed"));
  EXPECT_THAT(within(32, "compare large.jsonl <(cat large.jsonl)").out, HasSubstr("0 changes"));
  // A worker needs this much for OpenBLAS.
  EXPECT_THAT(within(220, "-j 1 --rerun large.jsonl").out, HasSubstr("0 passed, 1 failed"));
  EXPECT_THAT(within(220, "-j 1 -b faulty:f16-exp --baseline large.jsonl" + small_case).out,
              HasSubstr("3 passed, 0 failed"));
}

TEST_F(LargeRecords, TooLittleMemoryIsAClearError) {
  write_run(1, 4'000'000);
  for (const std::string reader : {"report ", "compare large.jsonl ", "--rerun "}) {
    // Memory runs out in the line, in its value, and as that is destroyed.
    for (const int megabytes : {8, 24, 48, 72, 100, 120}) {
      const Ran ran = within(megabytes, reader + "large.jsonl");
      EXPECT_EQ(ran.status, 2) << reader << megabytes;
      EXPECT_THAT(ran.error, HasSubstr("too little memory")) << reader << megabytes;
    }
  }
}

}  // namespace test_ops
