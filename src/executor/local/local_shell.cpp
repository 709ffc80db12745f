#include "executor/local/local_shell.hpp"

#include <fmt/core.h>

#include <csignal>
#include <set>
#include <utility>

#include "base/clock.hpp"
#include "executor/local/gpu_pool.hpp"
#include "gpu/lock.hpp"
#include "plan/hardware.hpp"
#include "process/foreground.hpp"
#include "process/interrupts.hpp"
#include "process/process_tree.hpp"

namespace proctor {
namespace {

size_t gpus_for_shell(const std::vector<Gpu>& gpus, const StageDefinition& stage) {
  return stage.takes_all_gpus() ? gpus.size() : static_cast<size_t>(stage.gpus);
}

Devices first_suitable(const std::vector<Gpu>& gpus, const StageDefinition& stage, const Devices& without) {
  Devices devices;
  for (size_t i = 0; i < gpus.size() && devices.count() < gpus_for_shell(gpus, stage); ++i) {
    devices[i] = suits(gpus[i], stage) && !without[i];
  }
  return devices;
}

Result<GpuPool::Claim> await_gpus(GpuPool& pool, const ShellRequest& request) {
  constexpr Seconds k_pause{0.2};
  const StageDefinition& stage = *request.stage.definition;
  std::set<std::string> said;
  Devices retired;
  std::string last_fault;
  const auto say_once = [&](const std::string& text) {
    if (!text.empty() && said.insert(text).second) {
      request.say(text);
    }
  };
  const auto enough = [&](const Devices& devices) {
    return devices.count() == gpus_for_shell(pool.gpus(), stage);
  };
  while (interrupt_count() == 0) {
    pool.maintain();
    for (const Update& update : pool.take_updates()) {
      if (const auto* retirement = std::get_if<DevicesRetired>(&update)) {
        retired |= retirement->devices;
        last_fault = "a GPU is retired: " + retirement->reason;
        request.say(last_fault);
      } else if (const auto* notice = std::get_if<ExecutorNotice>(&update)) {
        request.say(notice->text);
      }
    }
    Refusal refused{.reason = last_fault, .busy = retired, .unusable = retired};
    for (Devices wanted; enough(wanted = first_suitable(pool.gpus(), stage, refused.busy));) {
      auto claim = pool.claim(wanted);
      if (claim) {
        return std::move(*claim);
      }
      refused.reason = claim.error().reason.empty() ? refused.reason : claim.error().reason;
      refused.busy |= claim.error().busy;
      refused.unusable |= claim.error().unusable;
      say_once(claim.error().reason);
    }
    if (!enough(first_suitable(pool.gpus(), stage, refused.unusable))) {
      return fail(ErrorKind::conflict, refused.reason);
    }
    system_clock().sleep(k_pause);
  }
  return fail(ErrorKind::unavailable, describe_interrupt());
}

}  // namespace

Result<ExitStatus> run_local_shell(const ShellRequest& request) {
  const PlannedStage& stage = request.stage;
  if (const auto lack = shortfall(*stage.definition, request.inventory.gpus)) {
    return fail(ErrorKind::unavailable, stage.name + " " + *lack);
  }
  catch_interrupts();
  GpuPool pool(request.inventory, request.plan.catalog->config);
  pool.end_orphans();
  const auto claim = await_gpus(pool, request);
  pool.monitor().stop();
  if (!claim) {
    return fail(claim.error());
  }
  std::vector<GpuInUse> marks;
  for (const GrantedGpu& gpu : claim->gpus) {
    marks.emplace_back(gpu.lock);
  }
  Command command = request.shell;
  command.env.insert(claim->env.begin(), claim->env.end());
  claim->enforce_order(command.env);
  for (const size_t need : stage.needs) {
    request.say(
        fmt::format("{} needs {}, which --debug does not run", stage.name, request.plan.stages[need].name));
  }
  request.say(
      fmt::format("a shell for {} in {}, with CUDA_VISIBLE_DEVICES={}; leave it to give the GPUs back",
                  stage.name, command.dir, command.env.at("CUDA_VISIBLE_DEVICES")));
  const auto earlier = descendants();
  adopt_orphans();
  auto status = run_in_foreground(command);
  for (const pid_t leak : descendants({earlier.begin(), earlier.end()})) {
    request.say("ending what the shell left running: " + describe_process(leak));
    ::kill(leak, SIGKILL);
  }
  return status;
}

}  // namespace proctor
