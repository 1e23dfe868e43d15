#pragma once

#include "tests/rpc_server.hpp"
#include "tests/tools/tiny_models.hpp"

namespace test_ops {

class Watch : public RpcTest {
 protected:
  explicit Watch(const std::string& installed = GGML_PREFIX) : RpcTest(installed) {
    write("m.gguf", TinyLlama().bytes());
    // Threads that spin take ten times as long beside another test.
    setenv("OMP_WAIT_POLICY", "passive", 1);
  }

  std::string completion(const std::string& options = "") const {
    return "'" + prefix +
           "/bin/llama-completion' -m m.gguf -p Hello -n 4 -t 2 --temp 0 -dev none "
           "--ignore-eos -no-cnv --no-warmup " +
           options;
  }

  /// The records are in place of the program's text.
  Ran watch(const std::string& options, const std::string& program,
            const std::string& fault = "") const {
    Ran ran = shell(fmt::format("{}test-ops watch --report w.jsonl {} -- {}",
                                fault.empty() ? "" : with_fault(fault), options, program));
    write("text", ran.out);
    ran.out = read("w.jsonl");
    return ran;
  }

  static Record first_failure(const Ran& ran) {
    for (const Record& result : ran.records("result")) {
      if (result.contains("kind")) return result;
    }
    throw std::runtime_error("nothing failed:\n" + ran.error);
  }

  /// The capture of the first failure.
  std::string capture_of(const std::string& fault) const {
    return first_failure(watch("--save bug", completion(), fault))["capture"];
  }
};

}  // namespace test_ops
