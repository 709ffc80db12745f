#include "app/local_run.hpp"

#include "executor/local/local_executor.hpp"
#include "gpu/machine_facts.hpp"

namespace proctor {

Result<FinishedRun> run_locally(const Project& project, const Planning& planning, const RunSetup& setup) {
  auto first_agent = start_agent();
  return Store::open(project.state).and_then([&](Store&& store) {
    RunSession session(project, planning, setup, std::move(store));
    return session.begin().map([&] {
      LocalAllocator allocator(planning.plan, planning.inventory,
                               {project.root, session.log_folder(), setup.options.detailed_log},
                               std::move(first_agent));
      return session.end(session.drive(allocator, {setup.jobs, usable_cores()}));
    });
  });
}

}  // namespace proctor
