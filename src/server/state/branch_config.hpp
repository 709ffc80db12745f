#pragma once

// The keys of a repository that say what the server does on its branches without being asked.

#include <optional>
#include <string>
#include <vector>

#include "options/run_options.hpp"
#include "server/state/cron.hpp"

namespace proctor {

class YamlValue;

// What follows a new failure on a watched branch.
struct OnFailure {
  bool bisect = true;
  bool waive_pr = false;
};

struct VerifyWaivers {
  int repeat = 20;
};

struct Schedule {
  std::string name;  // safe in a status's context, in a URL and in a branch's name
  std::string cron_text;
  Cron cron;
  std::string branch;              // empty for the default branch
  std::vector<std::string> flags;  // of `run`, as they are written
  RunOptions run;
  std::optional<VerifyWaivers> verify_waivers;  // if set, there is no `run`
};

std::vector<std::string> read_branch_patterns(const YamlValue& value);
OnFailure read_on_failure(const YamlValue& value);
std::vector<Schedule> read_schedules(const YamlValue& value);

}  // namespace proctor
