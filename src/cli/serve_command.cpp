#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "server/enter_workspace.hpp"
#include "server/service.hpp"

namespace proctor {

ExitCode serve_command(const ServeArguments& arguments, const Invocation& /*invocation*/) {
  if (!arguments.config) {
    return report_usage_error("serve needs the operator's file: --config FILE");
  }
  if (!arguments.enter) {
    return serve(*arguments.config, arguments.check);
  }
  return arguments.check ? report_usage_error("--enter contradicts --check; keep one of them")
                         : enter_workspace(*arguments.config, *arguments.enter);
}

}  // namespace proctor
