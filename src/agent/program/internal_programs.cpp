#include "agent/program/internal_programs.hpp"

#include <unistd.h>

#include "agent/agent.hpp"
#include "agent/agent_binary.hpp"
#include "agent/frameworks/frameworks.hpp"
#include "agent/rank_worker.hpp"
#include "base/files.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/link/frame.hpp"
#include "executor/link/link_server.hpp"

namespace proctor {

int run_internal_program(const std::vector<std::string>& arguments) {
  const auto is = [&](const char* name, size_t count) {
    return arguments.size() == count && arguments.front() == name;
  };
  Result<bool> passed = true;
  if (is(k_agent_argument, 1)) {
    serve_as_agent(find_framework);
  } else if (const auto relay = parse_relay_arguments(arguments)) {
    open_agent_binary("/proc/self/exe");
    passed = run_relay(*relay).map([] { return true; });
  } else if (is(k_link_argument, 1)) {
    passed = serve_link().map([] { return true; });
  } else if (is(k_rank_argument, 2)) {
    open_agent_binary("/proc/self/exe");
    passed = serve_as_rank(arguments[1]);
  } else if (is("--version", 1)) {
    passed = write_all(STDOUT_FILENO, agent_version() + "\n");
  } else {
    write_all(STDERR_FILENO, "proctor-agent: proctor starts this program itself; see 'proctor --help'\n");
    return 2;
  }
  if (!passed) {
    write_all(STDERR_FILENO, "proctor: error: " + passed.error().message + "\n");
  }
  return passed.value_or(false) ? 0 : 1;
}

}  // namespace proctor
