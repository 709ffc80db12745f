#include "app/runs/job_info.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "http/client.hpp"
#include "report/matrix_key.hpp"

namespace proctor {
namespace {

// Jobs differ in these flags, which choose among stages and leave each stage's tests alone.
constexpr std::array<std::string_view, 8> k_stage_flags{"--stage-list",
                                                        "--exclude-stage",
                                                        "--gpu-type",
                                                        "--test-backend",
                                                        "--skip-test",
                                                        "--here",
                                                        "--only-multi-gpu-test",
                                                        "--disable-multi-gpu-test"};

// The jobs of a matrix differ in --test too. The matrix's id covers that flag.
std::vector<std::string> test_selection(const Plan& plan, const RunRequest& request) {
  std::set<std::string> words;
  for (const std::string& flag : plan.partial_flags) {
    if (flag != "--test" && flag != "--exclude-test" &&
        std::ranges::find(k_stage_flags, flag) == k_stage_flags.end()) {
      words.insert(flag);
    }
  }
  for (const std::string& test :
       request.matrix ? std::vector<std::string>{} : request.options.selection.tests) {
    words.insert("--test=" + test);
  }
  for (const std::string& test : request.options.selection.excluded_tests) {
    words.insert("--exclude-test=" + test);
  }
  if (const auto& arguments = request.options.selection.pytest_arguments; !arguments.empty()) {
    words.insert("-- " + quote_words(arguments));
  }
  if (request.options.repeat) {
    words.insert(fmt::format("--repeat={}", *request.options.repeat));
  }
  if (request.local.base) {
    words.insert("--base=" + *request.local.base);
  }
  return {words.begin(), words.end()};
}

ShardSet shard_set(const Plan& plan, const StageDefinition& definition) {
  ShardSet set{.group = definition.name};
  // Only a flag that names stages can leave out a shard that has tests to run.
  const bool may_omit_shards = std::ranges::any_of(plan.partial_flags, [](const std::string& flag) {
    return flag == "--stage-list" || flag == "--exclude-stage";
  });
  std::string division;
  int shard = 0;
  for (const auto& tests : tests_by_shard(*plan.catalog, definition)) {
    const std::string name = definition.stage_name(shard++);
    if (may_omit_shards || std::ranges::find(plan.stages, name, &PlannedStage::name) != plan.stages.end()) {
      set.names.push_back(name);
    }
    division += '\n';
    for (const PlannedTest& test : tests) {
      division += test.id + '\n';
      if (test.shard.count > 1 && test.shard.index == 0) {
        set.spread.push_back(test.id);
      }
    }
  }
  set.digest = sha256(division).substr(0, 16);
  return set;
}

// The link goes into reports and chats, so a password in it is left out.
std::string without_credentials(std::string url) {
  const size_t start = url.find("//") + 2;
  const size_t at = url.substr(0, url.find_first_of("/?#", start)).rfind('@');
  return at == std::string::npos ? url : url.erase(start, at + 1 - start);
}

}  // namespace

std::string ci_job_url() {
  const auto value = [](const char* name) { return environment_value(name).value_or(""); };
  const std::array candidates{
      value("GITHUB_RUN_ID").empty() ? ""
                                     : fmt::format("{}/{}/actions/runs/{}", value("GITHUB_SERVER_URL"),
                                                   value("GITHUB_REPOSITORY"), value("GITHUB_RUN_ID")),
      value("CI_JOB_URL"), value("BUILDKITE_BUILD_URL"), value("CIRCLE_BUILD_URL"), value("BUILD_URL")};
  for (const std::string& url : candidates) {
    if (!url.empty() && check_http_url(url)) {
      return without_credentials(url);
    }
  }
  return "";
}

JobInfo job_info(const Plan& plan, const RunRequest& request, Diagnostics& diagnostics) {
  JobInfo job{
      .url = ci_job_url(), .labels = request.reports.labels, .selection = test_selection(plan, request)};
  std::set<const StageDefinition*> seen;
  for (const PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    if (definition.shard_count() > 1 && !definition.disabled && seen.insert(&definition).second) {
      job.shards.push_back(shard_set(plan, definition));
    }
  }
  if (request.matrix) {
    if (auto matrix = read_matrix_key(*request.matrix, plan, request.options.selection.tests)) {
      job.matrix = std::move(*matrix);
    } else {
      diagnostics.error({}, "--matrix: " + matrix.error().message);
    }
  }
  return job;
}

}  // namespace proctor
