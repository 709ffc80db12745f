#include "options/run_options.hpp"

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "options/shared_options.hpp"

namespace proctor {
namespace {

// On a cluster and on the server, --stage-list may name the stages that run the list in place of their own.
void check_list_flags(SelectionFlags flags, const LocalOptions& local, Diagnostics& diagnostics) {
  const ExecutorInfo executor = local.executor->info();
  if (executor.remote && flags.stage_list.empty()) {
    diagnostics.error({},
                      "on " + executor.name +
                          ", --list needs hardware; add --stage-list with a stage that has the right GPUs");
    return;
  }
  if (executor.remote || local.queued) {
    flags.stage_list.clear();
  }
  if (flags.names_stages()) {
    diagnostics.error({},
                      "--list runs a list without a stage, so it contradicts the flags that select stages");
  }
}

}  // namespace

std::vector<Option> bot_options(RunOptions& options) {
  SelectionFlags& flags = options.selection;
  const auto take_reuse = [&options](const std::string& run) -> Result<> {
    options.reuse = true;
    options.reuse_run = run.empty() ? std::nullopt : std::optional(run);
    return {};
  };
  return {
      list_option("--stage-list", "STAGES", "Only these stages: names or * patterns, with commas between",
                  flags.stage_list),
      list_option("--extra-stage", "STAGES", "These stages as well", flags.extra_stage),
      list_option("--exclude-stage", "STAGES", "Leave out these stages", flags.exclude_stage),
      list_option("--gpu-type", "TYPES", "Only stages on these GPU types", flags.gpu_type),
      list_option("--test-backend", "BACKENDS", "Only stages of these backends, and those of none",
                  flags.test_backend),
      list_option("--test", "TEST",
                  "Only this test, case, family, file or * pattern; may be given several times", flags.tests),
      list_option("--exclude-test", "TEST", "Leave out this test; may be given several times",
                  flags.excluded_tests),
      switch_option("--ignore-waivers", "Run the selected tests as if they had no waiver",
                    flags.ignore_waivers),
      text_option("--list", "CONTEXT", "A list without a stage, chosen by this machine's facts",
                  options.list),
      switch_option("--post-merge", "Add the post-merge and multi-GPU stages", flags.post_merge),
      switch_option("--skip-test", "Only steps and " + std::string(k_sanity_check_keyword) + " stages",
                    flags.skip_test),
      switch_option("--add-multi-gpu-test", "Add the multi-GPU stages", flags.add_multi_gpu),
      switch_option("--only-multi-gpu-test", "Only the multi-GPU stages", flags.only_multi_gpu),
      switch_option("--disable-multi-gpu-test", "Leave out the pre-merge multi-GPU stages",
                    flags.disable_multi_gpu),
      switch_option("--disable-cbts", "Let no change rule leave out a stage", flags.disable_narrowing),
      {"--reuse-test", "[RUN]", "Reuse results whose inputs are the same, from any run or from RUN",
       take_reuse},
      switch_option("--disable-reuse-test", "Reuse nothing", options.disable_reuse),
      switch_option("--disable-fail-fast", "Go on after a stage has failed", options.disable_fail_fast),
      repeat_option("Run each test N times; any failure fails it", options.repeat),
      switch_option("--detailed-log", "Show the tests' output as it comes", options.detailed_log),
      switch_option("--debug", "Open a shell with one stage's folder, environment and GPUs", flags.debug),
      switch_option("--high-priority", "Go ahead in a queue, where there is one", options.high_priority),
  };
}

Option executor_option(const ExecutorType*& executor) {
  return {"--executor", join(executor_names(), "|"), "Where tests run", [&executor](const std::string& name) {
            const ExecutorType* named = find_executor(name);
            executor = named != nullptr ? named : executor;
            return named != nullptr
                       ? Result<>{}
                       : fail(ErrorKind::invalid_input,
                              "takes '" + join(executor_names(), "' or '") + "', not '" + name + "'");
          }};
}

std::vector<Option> local_options(RunOptions& options, LocalOptions& local) {
  return {
      switch_option("--here", "Only the stages that this machine can serve", options.selection.here),
      switch_option("--any-gpu", "Run each selected test once on this machine's GPUs, whatever their type",
                    options.selection.any_gpu),
      base_option("Merge REF's waivers in, and apply the change rules to what differs", local.base),
      inventory_option(local.inventory),
  };
}

void check_options(const RunOptions& options, const LocalOptions& local, Diagnostics& diagnostics) {
  if (options.reuse && options.disable_reuse) {
    diagnostics.error({}, "--reuse-test contradicts --disable-reuse-test; keep one of them");
  } else if (options.reuse && options.repeat) {
    diagnostics.warning({}, "--reuse-test has no effect, because --repeat runs every test afresh");
  }
  if (options.list) {
    check_list_flags(options.selection, local, diagnostics);
  }
  if (local.executor->info().remote && options.selection.here) {
    diagnostics.error({}, "--here and --inventory are about this machine, so they contradict --executor " +
                              local.executor->info().name);
  }
  if (local.executor->info().remote && options.selection.any_gpu) {
    diagnostics.error(
        {}, "--any-gpu is about this machine, so it contradicts --executor " + local.executor->info().name);
  }
  if (options.high_priority && !local.executor->info().remote && !local.queued) {
    diagnostics.warning({}, "--high-priority has no effect, because a run on this machine waits in no queue");
  }
}

}  // namespace proctor
