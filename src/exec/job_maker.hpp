#pragma once

#include <map>
#include <string>
#include <vector>

#include "exec/gpu_pool.hpp"

namespace proctor {

struct Workspace {
  std::string root;  // of the project; absolute, like `logs`
  std::string logs;
  bool echo = false;
};

// The runner's words, the folder and the environment of a test, before it has GPUs.
Command base_command(const std::string& root, const StageDefinition& stage, const Runner& runner);

// Turns the scheduler's assignments into jobs that an agent can carry out without the plan.
class JobMaker {
 public:
  JobMaker(const Plan& plan, Workspace workspace) : m_plan(plan), m_workspace(std::move(workspace)) {}

  // `first` is the first job of its worker.
  TestJob make(const Assignment& assignment, const GpuPool::Claim& claim, std::optional<int> sm, bool first);

 private:
  const std::vector<std::string>& companions(const StageDefinition& stage, const Runner& runner);

  const Plan& m_plan;
  Workspace m_workspace;
  std::map<std::pair<const StageDefinition*, const Runner*>, std::vector<std::string>> m_companions;
};

}  // namespace proctor
