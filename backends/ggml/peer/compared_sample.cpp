#include "backends/ggml/peer/compared_sample.hpp"

#include <cstdio>

#include "backends/backend.hpp"
#include "ops/graph/operators.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml::peer {
namespace {

/// A scan, for one, has slots for states that it may not reach.
bool may_leave_outputs(const SeenTensor& seen) {
  const Operator* op = find_operator(seen.op.text());
  return op != nullptr && op->parts != nullptr;
}

}  // namespace

ComparedSample::ComparedSample(std::string program, const OpaqueCase& subject, uint64_t seed,
                               double most_seconds)
    : program_(std::move(program)),
      orders_{subject.test->number, seed},
      most_seconds_(most_seconds),
      graph_(subject.graph()),
      run_(program_, orders_, most_seconds) {
  if (run_.answers(Part::memory_before).size() < graph_.storages.size()) {
    throw Declined(run_.has_exited()
                       ? "test-ops has no reference for it, and ggml's CPU backend does not run it"
                       : "while it drew the data, test-backend-ops " + run_.ending());
  }
  const bool has_result = run_.answers(Part::memory_after).size() == graph_.storages.size();
  if (!has_result) problem_ = "while it ran the CPU backend, test-backend-ops " + run_.ending();
  compared_ = {operands_in(Part::memory_before),
               operands_in(has_result ? Part::memory_after : Part::memory_before),
               std::ranges::any_of(subject.test->tensors, may_leave_outputs)};
}

Operands ComparedSample::operands_in(Part part) const {
  std::vector<std::byte*> addresses;
  for (const ProgramRun::Answer& memory : run_.answers(part)) {
    require(addresses.size() < graph_.storages.size() &&
                std::ssize(memory.bytes) == graph_.storages[addresses.size()].layout.extent(),
            "--tests-from: '{}' now builds other cases than it listed", program_);
    addresses.push_back(const_cast<std::byte*>(memory.bytes.data()));
  }
  return bind_operands(graph_, addresses);
}

double ComparedSample::limit() const {
  // That of a case which sets none. Where a case measures its error in another way, `accepts`
  // has the last word.
  constexpr double usual = 1e-7;
  constexpr double half_of_last_digit = 5e-10;
  for (const ProgramRun::Answer& comparison : run_.answers(Part::comparison)) {
    double error = 0;
    double most = 0;
    const std::string line(comparison.printed);
    if (std::sscanf(line.c_str(), "%*[^=]= %lf > %lf", &error, &most) == 2 && error == probe_error)
      return std::max(most, half_of_last_digit);
  }
  return usual;
}

bool ComparedSample::accepts(const Operands& computed) const {
  std::vector<ProgramRun::Bytes> memory;
  for (size_t i = 0; i < graph_.storages.size(); ++i)
    memory.emplace_back(computed.storages[i], graph_.storages[i].layout.extent());
  const ProgramRun judging(program_, {orders_.number, orders_.seed, true}, most_seconds_, memory);
  const auto comparisons = judging.answers(Part::comparison);
  return !comparisons.empty() && comparisons[0].printed.empty();
}

}  // namespace test_ops::ggml::peer
