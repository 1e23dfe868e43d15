#pragma once

#include <span>
#include <string_view>

#include "tools/options/options.hpp"

// The subcommands. Each returns the exit status, or throws std::invalid_argument.
namespace test_ops {

int test_command(const Options& options);
int rerun_command(const Options& options);
int sweep_command(const Options& options);
int perf_command(const Options& options);
int support_command(const Options& options);
int list_command(const Options& options);
int coverage_command(const Options& options);
int backends_command(const Options& options);
int calibrate_command(const Options& options);
int fuzz_command(const Options& options);
int shrink_command(const Options& options);
int repro_command(const Options& options);
int watch_command(const Options& options);
int selftest_command(const Options& options);
int report_command(const Options& options);
int compare_command(const Options& options);
int completion_command(const Options& options);

struct Command {
  std::string_view name;
  std::string_view summary;
  std::string_view example;
  int (*run)(const Options&);
};

inline constexpr auto commands = std::to_array<Command>({
    {"test", "Run cases and judge them (the default)",
     "--ggml-dir ~/llama.cpp/build/bin -o MUL_MAT -p q4_K", test_command},
    {"watch", "Judge what a running ggml program computes",
     "--save bug/ -- llama-completion -m model.gguf -p Hello -n 16", watch_command},
    {"grad", "Judge ggml's backward pass against the reference's derivative",
     "--ggml-dir ~/llama.cpp/build/bin -b CPU -o RMS_NORM", test_command},
    {"sweep", "Show the error distribution of cases",
     "-b cpu --case 'MUL_MAT(type_a=q5_1,m=16,n=1,k=256)' --samples 20000", sweep_command},
    {"perf", "Time cases that passed", "--ggml-dir ~/llama.cpp/build/bin -b cuda -b CUDA0",
     perf_command},
    {"support", "Show what a backend supports", "-b cpu --suite quick", support_command},
    {"list", "Print the selected cases", "--suite quick -o SOFT_MAX", list_command},
    {"coverage",
     "Show the ops and their cases, or which of a build's ops and CUDA kernels have tests",
     "--ggml-dir ~/llama.cpp/build/bin", coverage_command},
    {"backends", "Show the devices, or why there are none", "--ggml-dir ~/llama.cpp/build/bin",
     backends_command},
    {"calibrate", "Find the contracts that a backend keeps",
     "-b cpu --suite quick --write mine.toml", calibrate_command},
    {"fuzz", "Run random cases for a time", "-b cpu --time 60s --append found.txt", fuzz_command},
    {"shrink", "Find the smallest case that fails in the same way",
     "-b faulty:block-pairs --case 'MUL_MAT(type_a=q5_0,m=40,n=7,k=1056)'", shrink_command},
    {"repro", "Write a C file that shows a failure with ggml alone, and a bug report",
     "--ggml-dir ~/llama.cpp/build/bin -b CPU --case 'SUM(permute=[1,0,2,3])' --write bug.c",
     repro_command},
    {"selftest", "Score the default suite against planted faults", "--seed 1", selftest_command},
    {"report", "Merge records, and write them in any format", "shard-*.jsonl --report results.html",
     report_command},
    {"compare", "Show what changed between two runs", "before.jsonl after.jsonl", compare_command},
    {"completion", "Print a script that lets a shell complete these commands", "bash",
     completion_command},
});

}  // namespace test_ops
