#pragma once

#include "tests/program.hpp"

namespace test_ops {

/// Other builds of ggml, and broken ones, through mock_ggml.c.
class GgmlBuild : public GgmlTest {
 protected:
  /// Puts the mock in lib/ under `name`, beside links to the real libraries.
  void install(const std::string& name = "libggml.so",
               const std::string& source = "mock_ggml.c") const {
    const Ran ran = shell(fmt::format(
        "mkdir lib bin && ln -s '{0}'/libggml-*.so.1 lib && cp '{0}/libggml.so.1' lib/real.so.1 && "
        "sed -i 's/libggml\\.so\\.1/libreal.so.1/' lib/real.so.1 && mv lib/real.so.1 "
        "lib/libreal.so.1 && "
        "cc -shared -fPIC -I'{0}/../include' '{2}/tests/backends/{3}' -o lib/{1} "
        "-Wl,--no-as-needed,--disable-new-dtags,-rpath,$PWD/lib:'{0}' lib/libreal.so.1 "
        "lib/libggml-base.so.1",
        library_folder, name, SOURCE_DIR, source));
    ASSERT_EQ(ran.status, 0) << ran.error;
  }

  Ran mocking(const std::string& mock, const std::string& arguments) const {
    return shell(
        fmt::format("MOCK={} test-ops {} --ggml-dir lib -b CPU --output jsonl", mock, arguments));
  }

  static Json details(const Ran& ran) { return ran.first("run")["devices"][0]["details"]; }
};

}  // namespace test_ops
