#pragma once

#include "harness/plan/plan.hpp"
#include "tools/options/options.hpp"

namespace test_ops {

/// The run record of a command, before any backend is added to it.
Record new_run_record(const Options& options, uint64_t seed);

/// That of a run of cases. `planned_work` joins the options in the digest that all shards share.
Record run_record(const Options& options, const Plan& plan, const std::vector<Target>& targets,
                  const std::string& planned_work);

}  // namespace test_ops
