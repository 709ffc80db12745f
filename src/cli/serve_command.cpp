#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/common/exit_code.hpp"
#include "server/backup.hpp"
#include "server/enter_workspace.hpp"
#include "server/service.hpp"

namespace proctor {

ExitCode serve_command(const ServeArguments& arguments, const Invocation& /*invocation*/) {
  if (!arguments.config) {
    return report_usage_error("serve needs the operator's file: --config FILE");
  }
  if (std::ranges::count(
          std::array{arguments.enter.has_value(), arguments.backup.has_value(), arguments.check}, true) > 1) {
    return report_usage_error(fmt::format("{} contradicts {}; keep one of them",
                                          arguments.enter ? "--enter" : "--backup",
                                          arguments.check ? "--check" : "--backup"));
  }
  return arguments.enter    ? enter_workspace(*arguments.config, *arguments.enter)
         : arguments.backup ? back_up_server(*arguments.config, *arguments.backup)
                            : serve(*arguments.config, arguments.check);
}

}  // namespace proctor
