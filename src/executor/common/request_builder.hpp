#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "schedule/executor.hpp"

namespace proctor {

struct Workspace {
  std::string root;  // of the project; absolute, like `logs`
  std::string logs;
  bool echo = false;
};

// What a job takes from the place where it runs.
struct TestSite {
  Environment env;
  std::vector<GrantedGpu> gpus;
  std::optional<int> sm;
  std::vector<std::string> wrapper;
  Ranks ranks;  // with a folder, in which the job gets one of its own, for a multi-node stage
};

// The runner's words, the folder and the environment of a test, before it has GPUs.
Command base_command(const std::string& root, const StageDefinition& stage, const Runner& runner);

// Turns the scheduler's assignments into jobs that an agent can carry out without the plan.
class RequestBuilder {
 public:
  RequestBuilder(const Plan& plan, Workspace workspace) : m_plan(plan), m_workspace(std::move(workspace)) {}

  // `first` is the first job of its worker.
  TestRequest make(const Assignment& assignment, const TestSite& placement, bool first);
  // A command that is no test of the plan, such as a preflight.
  TestRequest make_check(const std::string& name, const StageDefinition& stage,
                         const std::vector<std::string>& words, Seconds timeout,
                         const TestSite& placement) const;

 private:
  TestRequest placed(const std::string& name, const StageDefinition& stage, const Runner& runner,
                     const TestSite& placement) const;
  const std::vector<std::string>& companions(const StageDefinition& stage, const Runner& runner);

  const Plan& m_plan;
  Workspace m_workspace;
  std::map<std::pair<const StageDefinition*, const Runner*>, std::vector<std::string>> m_companions;
};

}  // namespace proctor
