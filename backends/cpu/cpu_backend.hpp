#pragma once

#include "backends/backend.hpp"
#include "backends/kernel_call.hpp"

namespace test_ops {

class CpuBackend : public Backend {
 public:
  BackendInfo info() const override;
  std::string unsupported(const Case& subject) override { return missing_kernel(subject); }
  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override;

  double copy_bandwidth() override;
};

void run_on_host(const KernelCall& call);

}  // namespace test_ops
