#include <fmt/core.h>

#include <cstring>

#include "backends/system/system.hpp"
#include "harness/search/failure.hpp"
#include "harness/workers/processes/backend_exit.hpp"
#include "harness/workers/processes/orphans.hpp"
#include "harness/workers/worker.hpp"
#include "tools/commands/commands.hpp"

namespace {

thread_local bool memory_ran_out = false;

/// A JSON value allocates as it is destroyed, so a std::bad_alloc may end in std::terminate.
void end_clearly_without_memory() {
  using namespace test_ops;
  std::set_new_handler([] {
    memory_ran_out = true;
    throw std::bad_alloc();
  });
  static const std::terminate_handler usual = std::set_terminate([] {
    if (!memory_ran_out) usual();
    std::fprintf(stderr, "test-ops: %s\n", lack_of_memory_text);
    end_process(exit_bad_input);
  });
}

int run_command(const test_ops::Options& options) {
  using namespace test_ops;
  catch_stop_signals();
  adopt_orphans();
  if (options.deadline_seconds) set_deadline(*options.deadline_seconds);
  return std::ranges::find(commands, options.command, &Command::name)->run(options);
}

int complain(const std::exception& error, int status) {
  test_ops::warn(test_ops::error_text(error));
  return test_ops::is_lack_of_memory(error) ? test_ops::exit_bad_input : status;
}

}  // namespace

int main(int count, char** arguments) {
  using namespace test_ops;
  if (count == 2 && std::strcmp(arguments[1], worker_argument) == 0) worker_main();
  end_clearly_without_memory();
  std::optional<Options> options;
  int status = exit_passed;
  try {
    hold_standard_streams();
    options = parse_options(count, arguments);
    if (options) status = run_command(*options);
  } catch (const std::invalid_argument& error) {
    status = complain(error, exit_bad_input);
  } catch (const Json::exception& error) {
    status = complain(std::invalid_argument(fmt::format("a record is malformed: {}", error.what())),
                      exit_bad_input);
  } catch (const Unavailable& error) {
    status = complain(error, exit_nothing_tested);
  } catch (const std::exception& error) {
    status = complain(error, exit_failed);
  }
  constexpr int bisect_skip = 125;
  const bool untestable = status == exit_bad_input || status == exit_nothing_tested;
  if (options && options->bisect && untestable) status = bisect_skip;
  // Whatever error the interruption caused on its way.
  if (stop_signal() != 0) status = 128 + stop_signal();
  kill_orphans(Orphans::all);
  return settle_exit_status(status);
}
