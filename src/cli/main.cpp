#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <new>

#include "agent/agent_binary.hpp"
#include "agent/rank_worker.hpp"
#include "base/files.hpp"
#include "cli/command_line.hpp"
#include "cli/common/output.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/kubernetes/single_pod.hpp"
#include "executor/slurm/login_host.hpp"
#include "process/inherited_state.hpp"
#include "server/service.hpp"

namespace proctor {
namespace {

// The key slurm.proctor names this program on the nodes, so jobs and ranks may arrive here.
bool is_for_agent_binary(const std::vector<std::string>& arguments) {
  return parse_relay_arguments(arguments) || (!arguments.empty() && arguments.front() == k_rank_argument);
}

// Returns only if that fails.
ExitCode become_agent_binary(char** argv) {
  const std::string path = agent_binary_path();
  ::execv(path.c_str(), argv);
  print_error(fmt::format("cannot start '{}': {}", path, system_error_text()));
  return ExitCode::incomplete;
}

}  // namespace
}  // namespace proctor

int main(int argc, char** argv) {
  using namespace proctor;
  try {
    reset_inherited_state();
    const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
    if (is_for_agent_binary(arguments)) {
      return static_cast<int>(become_agent_binary(argv));
    }
    if (const auto code = run_as_bot_process(arguments)) {
      return *code;
    }
    open_agent_binary(agent_binary_path());
    if (const auto code = run_as_login_command(arguments)) {
      return *code;
    }
    if (const auto code = run_as_pod_probe(arguments)) {
      return *code;
    }
    return static_cast<int>(
        run_command_line(argc > 0 ? argv[0] : "proctor", "proctor " PROCTOR_VERSION, arguments));
  } catch (const std::bad_alloc&) {
    print_error("out of memory; raise the limit ('ulimit -v'), or select fewer tests");
    return static_cast<int>(ExitCode::incomplete);
  } catch (const std::exception& error) {
    print_error(std::string("internal fault: ") + error.what());
    return static_cast<int>(ExitCode::incomplete);
  }
}
