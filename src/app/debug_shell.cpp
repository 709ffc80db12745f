#include "app/debug_shell.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "executor/common/request_builder.hpp"

namespace proctor {

Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning,
                                   const ExecutorType& executor, bool high_priority,
                                   const std::function<void(const std::string&)>& say) {
  const PlannedStage& stage = *std::ranges::find(planning.plan.stages, false, &PlannedStage::only_needed);
  Command shell = base_command(project.root, *stage.definition,
                               stage.tests.empty() ? Runner{} : *stage.tests.front().runner);
  const std::string program = environment_value("SHELL").value_or("");
  shell.words = {program.empty() ? "/bin/sh" : program};
  return executor.run_shell({planning.plan, stage, planning.inventory, shell, high_priority, say});
}

}  // namespace proctor
