#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "server/service.hpp"

namespace proctor {

ExitCode serve_command(const ServeArguments& arguments, const Invocation& /*invocation*/) {
  return arguments.config ? serve(*arguments.config, arguments.check)
                          : report_usage_error("serve needs the operator's file: --config FILE");
}

}  // namespace proctor
