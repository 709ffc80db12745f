#include "options/shared_options.hpp"

#include <fmt/core.h>

#include <map>

namespace proctor {
namespace {

Option json_switch(std::function<Result<>(const std::string&)> take) {
  return {"--json", "", "Print JSON", std::move(take)};
}

std::vector<Option> format_and_json(std::string choices, std::string help,
                                    const std::function<Result<>(const std::string&)>& choose) {
  return {{"--format", std::move(choices), std::move(help), choose},
          json_switch([choose](const std::string&) { return choose("json"); })};
}

Result<> contradicting_formats() {
  return fail(ErrorKind::invalid_input, "contradicts another format; keep one");
}

}  // namespace

CommandSyntax program_syntax(std::optional<std::string>& directory) {
  return {"proctor",
          "Decides which tests run on which GPUs, runs them, and says what happened.",
          {text_option("-C", "DIR", "Use the project in DIR", directory)}};
}

Option json_option(bool& target) {
  return json_switch([&target](const std::string&) -> Result<> {
    target = true;
    return {};
  });
}

Option dry_run_option(bool& target) {
  return switch_option("--dry-run", "Say what would be done, and change nothing", target);
}

Option strict_option(bool& target) {
  return switch_option("--strict", "Fail for warnings too", target);
}

Option inventory_option(std::optional<std::string>& target) {
  return text_option("--inventory", "FILE", "Declare this machine's GPUs in place of probing them", target);
}

Option verbose_option(std::string help, bool& target) {
  return switch_option("-v,--verbose", std::move(help), target);
}

Option base_option(std::string help, std::optional<std::string>& target) {
  return text_option("--base", "REF", std::move(help), target);
}

Option jobs_option(std::string help, std::optional<int>& target) {
  constexpr int k_most_at_once = 4096;
  return count_option("-j,--jobs", std::move(help), k_most_at_once, target);
}

Option repeat_option(std::string help, std::optional<int>& target) {
  constexpr int k_most_repeats = 10'000;
  return count_option("--repeat", std::move(help), k_most_repeats, target);
}

Option limit_option(std::string help, std::optional<int>& target) {
  return count_option("-n,--limit", std::move(help), k_most_rows, target);
}

Option test_argument(std::string help, std::optional<std::string>& target) {
  return text_option("TEST", "TEST", std::move(help), target);
}

std::vector<Option> format_options(std::optional<PlanFormat>& target) {
  const auto choose = [&target](const std::string& name) -> Result<> {
    const std::map<std::string, PlanFormat> formats{
        {"text", PlanFormat::text}, {"json", PlanFormat::json}, {"github-matrix", PlanFormat::github_matrix}};
    const auto chosen = formats.find(name);
    if (chosen == formats.end()) {
      return fail(ErrorKind::invalid_input, fmt::format("takes text, json or github-matrix, not '{}'", name));
    }
    if (target && *target != chosen->second) {
      return contradicting_formats();
    }
    target = chosen->second;
    return {};
  };
  return format_and_json("text|json|github-matrix",
                         "github-matrix gives a job for each stage, for another CI system to run", choose);
}

std::vector<Option> format_options(FindingFormat& target) {
  const auto choose = [&target](const std::string& name) -> Result<> {
    const std::map<std::string, FindingFormat> formats{
        {"text", FindingFormat::text}, {"json", FindingFormat::json}, {"github", FindingFormat::github}};
    const auto chosen = formats.find(name);
    if (chosen == formats.end()) {
      return fail(ErrorKind::invalid_input, fmt::format("takes text, github or json, not '{}'", name));
    }
    if (target != FindingFormat::text && target != chosen->second) {
      return contradicting_formats();
    }
    target = chosen->second;
    return {};
  };
  return format_and_json("text|json|github", "With github, annotations for GitHub Actions", choose);
}

std::vector<Option> join_options(const std::vector<std::vector<Option>>& groups) {
  std::vector<Option> options;
  for (const std::vector<Option>& group : groups) {
    options.insert(options.end(), group.begin(), group.end());
  }
  return options;
}

}  // namespace proctor
