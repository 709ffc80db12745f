#include "app/slurm_run.hpp"

#include <fmt/core.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "app/debug_shell.hpp"
#include "base/files.hpp"
#include "executor/cluster/cluster_executor.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

bool is_on_network_file_system(fs::path path) {
  // NFS, Lustre, GPFS, BeeGFS, Ceph, SMB2, CIFS, Weka, PanFS
  constexpr std::array<unsigned, 9> k_kinds{0x6969,     0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400,
                                            0xFE534D42, 0xFF534D42, 0x18031977, 0xAAD7AAEA};
  struct statfs system {};
  while (::statfs(path.c_str(), &system) != 0 && path.has_relative_path()) {
    path = path.parent_path();
  }
  return std::ranges::find(k_kinds, static_cast<unsigned>(system.f_type)) != k_kinds.end();
}

// The nodes run a copy of this very binary, which they can see and which no build replaces.
Result<std::string> prepare_folder(const std::string& folder, const ClusterConfig& config) {
  const std::string copy = folder + "/proctor";
  std::error_code error;
  if (fs::create_directories(fs::path(folder).parent_path(), error)) {
    (void)write_file_atomically((fs::path(folder).parent_path() / ".gitignore").string(), "*\n");
  }
  return write_file_atomically(folder + "/job.sh", k_job_script).and_then([&]() -> Result<std::string> {
    if (config.proctor.empty() &&
        !fs::copy_file("/proc/self/exe", copy, fs::copy_options::skip_existing, error) && error) {
      return fail(fmt::format("cannot write '{}': {}", copy, error.message()));
    }
    return config.proctor.empty() ? copy : config.proctor;
  });
}

bool narrow_to(PlannedStage& stage, const StageRecord& past) {
  std::set<std::string> ids;
  for (const TestRecord& test : past.tests) {
    ids.insert(test.id);
  }
  std::erase_if(stage.tests, [&](const PlannedTest& test) { return !ids.contains(test.id); });
  stage.only_needed = past.header.only_needed;
  return stage.name == past.header.name &&
         std::ranges::equal(stage.tests, past.tests, {}, &PlannedTest::id, &TestRecord::id);
}

}  // namespace

void check_slurm_run(const Project& project, const Planning& planning, const RunOptions& options,
                     Diagnostics& diagnostics) {
  if (is_on_network_file_system(project.state)) {
    diagnostics.error(
        {}, fmt::format(
                "the store {} is on a network file system, where SQLite is not safe; set PROCTOR_STATE to "
                "a folder on a local disk",
                project.state));
  }
  if (options.high_priority && planning.catalog->config.cluster.high_priority.empty()) {
    diagnostics.warning(
        {},
        fmt::format("--high-priority has no effect, because {} has no slurm.high_priority", k_config_file));
  }
}

Result<FinishedRun> run_on_slurm(const Project& project, const Planning& planning, const RunSetup& setup,
                                 const RunRecord* past) {
  const ClusterConfig& config = planning.catalog->config.cluster;
  auto store = Store::open(project.state);
  if (!store) {
    return fail(store.error().message);
  }
  RunSession session(project, planning, setup, std::move(*store));
  RunHeader& header = session.header();
  header.journals =
      past != nullptr ? past->header.journals
                      : (fs::path(project.path(config.journals)) / header.token).lexically_normal().string();
  const auto program = prepare_folder(header.journals, config);
  const auto begun = program.and_then(
      [&](const std::string&) { return past != nullptr ? session.resume(past->header) : session.begin(); });
  if (!begun) {
    return fail(begun.error().message);
  }
  SlurmAllocator allocator(planning.plan,
                           {header.token, project.root, header.journals, session.log_folder(), *program,
                            setup.options.detailed_log, header.high_priority, setup.jobs});
  if (past != nullptr) {
    allocator.recover(session.record());
  }
  // The allocator limits the jobs, and counts faults by stage; the scheduler need only stop a test that ends
  // every job.
  const RunFinished ending = session.drive(allocator, {.cores = SIZE_MAX, .faults_forgiven = config.retries});
  const auto cleared = allocator.clear_queue();
  if (!cleared) {
    session.notice(cleared.error().message);
  }
  FinishedRun finished = session.end(ending);
  if (std::error_code ignored; cleared && !finished.store_trouble) {
    fs::remove_all(header.journals, ignored);
  }
  return finished;
}

std::optional<Planning> replan(const Project& project, const RunRecord& past, Diagnostics& diagnostics) {
  const RunId id = past.header.id;
  if (past.header.journals.empty() || past.end.reason != k_abandoned) {
    diagnostics.error(
        {}, past.header.journals.empty()
                ? fmt::format("--resume: run {} was not on Slurm; --reuse-test {} repeats only what it lacks",
                              id, id)
            : past.end.verdict == Verdict::running
                ? fmt::format("--resume: run {} still has its controller", id)
                : fmt::format("--resume: run {} has ended, and left no jobs", id));
    return std::nullopt;
  }
  if (past.header.partial_flags == std::vector<std::string>{"waive verify"}) {
    diagnostics.error({}, fmt::format("--resume: run {} was a 'waive verify'; start that again", id));
    return std::nullopt;
  }
  RunOptions options;
  for (const StageRecord& stage : past.stages) {
    options.selection.stage_list.push_back(stage.header.name);
  }
  auto planning =
      prepare_plan(project, options, {.base = past.header.base, .on_slurm = true}, Purpose::run, diagnostics);
  bool same = planning && planning->plan.stages.size() == past.stages.size();
  for (size_t i = 0; same && i < past.stages.size(); ++i) {
    same = narrow_to(planning->plan.stages[i], past.stages[i]);
  }
  if (planning && !same) {
    diagnostics.error({}, fmt::format("--resume: the lists and stages no longer give the plan of run {}; "
                                      "restore them, or start a new run",
                                      id));
  }
  return same ? std::move(planning) : std::nullopt;
}

Result<ExitStatus> run_slurm_shell(const Project& project, const Planning& planning, bool high_priority) {
  const PlannedStage& stage = *std::ranges::find(planning.plan.stages, false, &PlannedStage::only_needed);
  const StageDefinition& definition = *stage.definition;
  const Command shell = shell_for(project, stage);
  JobRequest request{stage.name, definition, {}, definition.timeout};
  if (high_priority) {
    request.overrides = planning.catalog->config.cluster.high_priority;
  }
  Command command = slurm_command(allocation_arguments(request), shell.dir);
  command.words.insert(command.words.begin(), "salloc");
  command.words.insert(command.words.end(), {"srun", "--nodes=1", "--ntasks=1", "--overlap",
                                             ::isatty(STDIN_FILENO) == 1 ? "--pty" : "--unbuffered", "env"});
  // The stage's variables are for the shell alone, and must not change how Slurm's own programs behave.
  for (const auto& [name, value] : shell.env) {
    command.words.push_back(name + "=" + value);
  }
  command.words.push_back(fmt::format("PROCTOR_GPUS={}", definition.gpus));
  command.words.insert(command.words.end(), definition.slurm.wrapper.begin(), definition.slurm.wrapper.end());
  command.words.push_back(shell.words.front());
  return run_in_foreground(command);
}

}  // namespace proctor
