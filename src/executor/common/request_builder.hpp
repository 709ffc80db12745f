#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "schedule/executor.hpp"

namespace proctor {

struct Workspace {
  std::string root;  // the project's root; both paths are absolute
  std::string logs;
  bool echo = false;
  std::string exchange;  // as in TestRequest
  bool is_copy = false;  // it lies on other hosts, which have neither the server's sandbox nor its folders
};

// The parts of a request that depend on where the test runs.
struct TestSite {
  Environment env;
  std::vector<GrantedGpu> gpus;
  Gpu device;  // by which waivers are chosen
  std::vector<std::string> wrapper;
  Ranks ranks;  // for a multi-node stage; each request gets a subfolder of its `folder`
};

// The runner's words, the folder and the environment of a test, before it has GPUs.
Command base_command(const std::string& root, const StageDefinition& stage, const Runner& runner);

// The variables of that command which come from the runner.
std::vector<std::string> runner_variables(const StageDefinition& stage, const Runner& runner);

// Tells an agent which cases of the entry to leave out, and which failures to expect.
CaseFilter case_filter(const CaseWaivers& waivers, const std::string& entry);

// Turns the scheduler's assignments into requests that an agent can carry out without the plan.
class RequestBuilder {
 public:
  RequestBuilder(const Plan& plan, Workspace workspace) : m_plan(plan), m_workspace(std::move(workspace)) {}

  // `first` is true for a worker's first request.
  TestRequest make(const Assignment& assignment, const TestSite& site, bool first);
  // Makes the request for a command that is not a test in the plan, such as a preflight.
  TestRequest make_check(const std::string& name, const StageDefinition& stage,
                         const std::vector<std::string>& words, Seconds timeout, const TestSite& site) const;

 private:
  static std::string short_digest(const std::string& text);
  TestRequest base_request(const std::string& name, const StageDefinition& stage, const Runner& runner,
                           const TestSite& site) const;
  // The entries of the stage's shards that may share a process of this runner.
  const std::vector<PlannedTest>& companions(const StageDefinition& stage, const Runner& runner);

  const Plan& m_plan;
  Workspace m_workspace;
  std::string m_run = short_digest(m_workspace.logs);
  std::map<std::pair<const StageDefinition*, const Runner*>, std::vector<PlannedTest>> m_companions;
};

}  // namespace proctor
