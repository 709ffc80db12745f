#include "app/debug_shell.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "process/interrupts.hpp"
#include "base/files.hpp"
#include "gpu/lock.hpp"
#include "executor/local/gpu_pool.hpp"
#include "executor/common/request_builder.hpp"
#include "process/process_tree.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

using Say = std::function<void(const std::string&)>;

Devices first_of(const std::vector<Gpu>& gpus, const StageDefinition& stage, const Devices& without) {
  Devices devices;
  for (size_t i = 0; i < gpus.size() && std::cmp_less(devices.count(), stage.gpus); ++i) {
    devices[i] = suits(gpus[i], stage) && !without[i];
  }
  return devices;
}

Result<GpuPool::Claim> await_gpus(GpuPool& pool, const StageDefinition& stage, const Say& say) {
  std::set<std::string> said;
  const auto enough = [&](const Devices& devices) { return std::cmp_equal(devices.count(), stage.gpus); };
  while (interrupt_count() == 0) {
    Refusal refused;
    for (Devices wanted; enough(wanted = first_of(pool.gpus(), stage, refused.devices));) {
      auto claim = pool.claim(wanted);
      if (claim) {
        return std::move(*claim);
      }
      refused = {refused.devices | claim.error().devices, refused.hopeless | claim.error().hopeless,
                 claim.error().reason};
      if (said.insert(refused.reason).second) {
        say(refused.reason);
      }
    }
    if (!enough(first_of(pool.gpus(), stage, refused.hopeless))) {
      return fail(refused.reason);
    }
    ::usleep(200'000);
  }
  return fail(describe_interrupt());
}

}  // namespace

Command shell_for(const Project& project, const PlannedStage& stage) {
  Command command = base_command(project.root, *stage.definition,
                                 stage.tests.empty() ? Runner{} : *stage.tests.front().runner);
  const std::string shell = environment_value("SHELL").value_or("");
  command.words = {shell.empty() ? "/bin/sh" : shell};
  return command;
}

Result<ExitStatus> run_in_foreground(const Command& command) {
  catch_interrupts();
  return spawn(command, {.group = Wiring::Group::ours}).map([](pid_t pid) {
    int status = 0;
    while (::waitpid(pid, &status, WNOHANG) == 0) {
      if (last_interrupt() != SIGINT) {
        ::kill(pid, SIGHUP);
      }
      ::usleep(50'000);
    }
    return ExitStatus::from_wait(status);
  });
}

Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning, const Say& say) {
  const Plan& plan = planning.plan;
  const PlannedStage& stage = *std::ranges::find(plan.stages, false, &PlannedStage::only_needed);
  if (const auto lack = shortfall(*stage.definition, planning.inventory.gpus)) {
    return fail(stage.name + " " + *lack);
  }
  catch_interrupts();
  GpuPool pool(planning.inventory, planning.catalog->config);
  const auto claim = await_gpus(pool, *stage.definition, say);
  if (!claim) {
    return fail(claim.error().message);
  }
  std::vector<GpuInUse> marks;
  for (const GrantedGpu& gpu : claim->gpus) {
    marks.emplace_back(gpu.lock);
  }
  Command command = shell_for(project, stage);
  command.env.insert(claim->env.begin(), claim->env.end());
  for (const size_t need : stage.needs) {
    say(fmt::format("{} needs {}, which --debug does not run", stage.name, plan.stages[need].name));
  }
  say(fmt::format("a shell for {} in {}, with CUDA_VISIBLE_DEVICES={}; leave it to give the GPUs back",
                  stage.name, command.dir, command.env.at("CUDA_VISIBLE_DEVICES")));
  const auto earlier = descendants();
  adopt_orphans();
  auto status = run_in_foreground(command);
  for (const pid_t leak : descendants({earlier.begin(), earlier.end()})) {
    say("ending what the shell left running: " + describe_process(leak));
    ::kill(leak, SIGKILL);
  }
  return status;
}

}  // namespace proctor
