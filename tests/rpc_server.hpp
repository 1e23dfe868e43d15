#pragma once

#include <netinet/in.h>
#include <unistd.h>

#include "tests/program.hpp"

namespace test_ops {

inline int free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  close(probe);
  return ntohs(address.sin_port);
}

/// With ggml's RPC server, on the loopback address.
class RpcTest : public GgmlTest {
 protected:
  using GgmlTest::GgmlTest;

  /// Runs shell lines beside a server of these devices, which is started so many times.
  Ran beside_server(const std::string& devices, const std::string& lines,
                    const std::string& variables = "", int starts = 10000) const {
    return shell(fmt::format(R"(
      set -m; ulimit -c 0
      for _ in $(seq {0}); do GGML_NO_BACKTRACE=1 {1} '{2}/bin/ggml-rpc-server' -H 127.0.0.1 -p {3} -t 2 -d {4}; done >server.log 2>&1 &
      listens() {{ (: </dev/tcp/127.0.0.1/{3}) 2>/dev/null; }}
      trap 'kill -- -$! 2>/dev/null; while listens; do sleep 0.01; done' EXIT
      until listens; do sleep 0.01; done
      {5})",
                             starts, variables, prefix, port, devices, lines));
  }

  const int port = free_port();
};

}  // namespace test_ops
