#include "server/state/branch_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_schedule_name = 40;
constexpr int k_most_waiver_repeats = 10'000;

std::string read_branch(const YamlValue& value, bool may_be_pattern) {
  std::string name = value.text().value_or("");
  if (name.starts_with("refs/heads/")) {
    value.error(fmt::format("write the branch's name without refs/heads/, not '{}'", name));
  } else if (const size_t at = name.find_first_of(" \t\n~^:?[\\"); at != std::string::npos) {
    value.error(fmt::format(
        "no branch has '{}' in its name, as '{}' does; {}", name[at], name,
        may_be_pattern ? "list names, or patterns with *, as in [main, \"release/*\"]" : "name one branch"));
  } else if (!may_be_pattern && contains(name, "*")) {
    value.error(fmt::format("'{}' is a pattern; write a schedule for each branch", name));
  }
  return name;
}

std::string read_schedule_name(const YamlValue& value, const std::vector<Schedule>& earlier) {
  std::string name = value.text().value_or("");
  if (name.size() > k_longest_schedule_name ||
      !std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '-' || c == '_'; })) {
    value.error(fmt::format("'{}' is not a schedule's name; use up to {} letters, digits, - and _", name,
                            k_longest_schedule_name));
  } else if (std::ranges::any_of(earlier, [&](const Schedule& other) {
               return !name.empty() && equal_ignoring_case(other.name, name);
             })) {
    value.error(fmt::format("two schedules are named '{}'; rename one", name));
  }
  return name;
}

void read_cron(const YamlValue& value, Schedule& schedule) {
  const auto text = value.text();
  if (!text) {
    return;
  }
  schedule.cron_text = *text;
  if (const auto cron = Cron::parse(*text)) {
    schedule.cron = *cron;
  } else {
    value.error(fmt::format("cron '{}': {}", *text, cron.error().message));
  }
}

void read_schedule_flags(const YamlValue& value, Schedule& schedule) {
  const bool has_none = value.is(YamlNode::Kind::sequence) && value.items().empty();
  schedule.flags = has_none ? std::vector<std::string>{} : value.words();
  std::vector<std::string> words{"run"};
  words.insert(words.end(), schedule.flags.begin(), schedule.flags.end());
  Diagnostics found;
  const ParsedCommand parsed =
      parse_command({"/bot"}, {{"run", "", bot_options(schedule.run)}}, "", words, found);
  if (parsed.command) {
    check_flags(schedule.run.selection, found);
    check_options(schedule.run, {.queued = true}, found);
  } else if (!found.has_errors()) {
    found.error({}, "it takes the flags of /bot run, such as [--stage-list, \"*-QA-*\"]");
  }
  if (schedule.run.selection.debug || schedule.run.reuse_run) {
    found.error({}, "a schedule cannot use --debug, or --reuse-test with a run; remove that");
  }
  for (const Diagnostic& diagnostic : found.all()) {
    if (diagnostic.severity == Severity::error) {
      value.error("'run': " + diagnostic.message);
    }
  }
}

VerifyWaivers read_verify_waivers(const YamlValue& value) {
  VerifyWaivers verify;
  if (const auto repeat = value.has_only({"repeat"}) ? value.find("repeat") : std::nullopt) {
    assign(verify.repeat, repeat->integer(1, k_most_waiver_repeats));
  }
  return verify;
}

Schedule read_schedule(const YamlValue& value, const std::vector<Schedule>& earlier) {
  Schedule schedule;
  if (!value.has_only({"name", "cron", "branch", "run", "verify_waivers"})) {
    return schedule;
  }
  if (const auto name = value.require("name")) {
    schedule.name = read_schedule_name(*name, earlier);
  }
  if (const auto cron = value.require("cron")) {
    read_cron(*cron, schedule);
  }
  if (const auto branch = value.find("branch")) {
    schedule.branch = read_branch(*branch, false);
  }
  const auto run = value.find("run");
  const auto verify = value.find("verify_waivers");
  if (run.has_value() == verify.has_value()) {
    value.error(run ? "a schedule has 'run' or 'verify_waivers', not both; write two schedules"
                    : "a schedule needs 'run' or 'verify_waivers', such as run: [--post-merge]");
  } else if (run) {
    read_schedule_flags(*run, schedule);
  } else {
    schedule.verify_waivers = read_verify_waivers(*verify);
  }
  return schedule;
}

}  // namespace

std::vector<std::string> read_branch_patterns(const YamlValue& value) {
  std::vector<std::string> patterns;
  for (const YamlValue& item : value.one_or_more()) {
    patterns.push_back(read_branch(item, true));
  }
  if (patterns.empty()) {
    value.error("'branches' is empty; list one, or set 'post_merge: false' to watch none");
  }
  return patterns;
}

OnFailure read_on_failure(const YamlValue& value) {
  OnFailure on_failure;
  if (value.has_only({"bisect", "waive_pr"})) {
    for (const auto& [key, target] :
         {std::pair{"bisect", &on_failure.bisect}, {"waive_pr", &on_failure.waive_pr}}) {
      if (const auto field = value.find(key)) {
        assign(*target, field->boolean());
      }
    }
  }
  return on_failure;
}

std::vector<Schedule> read_schedules(const YamlValue& value) {
  std::vector<Schedule> schedules;
  for (const YamlValue& item : value.items()) {
    schedules.push_back(read_schedule(item, schedules));
  }
  return schedules;
}

}  // namespace proctor
