#include "app/runs/matrix_flags.hpp"

#include "git/git.hpp"

namespace proctor {

MatrixFlags matrix_flags(const Project& project, const RunOptions& options, const LocalOptions& local,
                         Diagnostics& diagnostics) {
  if (options.list || options.selection.debug) {
    diagnostics.error({},
                      "--list and --debug are about this machine, so they contradict --format github-matrix");
  }
  if (options.selection.any_gpu) {
    diagnostics.error({}, "--any-gpu is about this machine, so it contradicts --format github-matrix");
  }
  // The CI system adds flags of its own to each command, and after a `--` they would go to pytest.
  if (!options.selection.pytest_arguments.empty()) {
    diagnostics.error({},
                      "--format github-matrix cannot pass on the arguments after --; append them to each "
                      "job's command, after its other flags");
  }
  MatrixFlags flags{.tests = options.selection.tests};
  std::vector<std::string>& shared = flags.shared;
  if (local.base) {
    // The jobs get the commit, because the branch and its waivers may change while they wait for a machine.
    if (const auto point = branch_point(project.root, *local.base)) {
      shared.insert(shared.end(), {"--base", point->target});
    } else {
      diagnostics.error({}, "--base: " + point.error().message);
    }
  }
  if (options.repeat) {
    shared.insert(shared.end(), {"--repeat", std::to_string(*options.repeat)});
  }
  if (options.reuses()) {
    shared.push_back(options.reuse_run ? "--reuse-test=" + *options.reuse_run : "--reuse-test");
  }
  if (options.selection.ignore_waivers) {
    shared.emplace_back("--ignore-waivers");
  }
  if (options.disable_fail_fast) {
    shared.emplace_back("--disable-fail-fast");
  }
  if (options.detailed_log) {
    shared.emplace_back("--detailed-log");
  }
  return flags;
}

}  // namespace proctor
