#include "app/waive/run_failures.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "analysis/reported_failures.hpp"
#include "app/past_runs.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "report/jobs/run_reader.hpp"
#include "waivers/junit_names.hpp"

namespace proctor {
namespace {

bool names_stored_run(const std::string& source) {
  return source == "last" || parse_integer(source.substr(source.starts_with('#') ? 1 : 0));
}

std::vector<ReportedFailure> failures_of_record(const RunRecord& run, const Catalog& catalog,
                                                Diagnostics& diagnostics) {
  for (const StageRecord& stage : run.stages) {
    if (stage.header.step && stage.verdict == Verdict::failed) {
      diagnostics.warning({}, fmt::format("the step {} failed too, and is not waived", stage.header.name));
    }
  }
  return failures_of_run(run, catalog.config.project.gpu_types);
}

JunitContext junit_context(const Project& project, const TestResolver& resolver, const std::string& path,
                           const std::vector<std::string>& tests) {
  std::vector<std::string> named;
  for (const std::string& typed : tests) {
    for (const NamedTest& test : resolver.resolve(typed)) {
      named.push_back(test.entry.substr(0, test.entry.find("::")));
    }
  }
  // Given a folder, GoogleTest names the report after the binary, and adds a number if that name is taken.
  const std::string stem = std::filesystem::path(path).stem().string();
  const size_t number = stem.rfind('_');
  const bool is_numbered = number != std::string::npos && parse_integer(stem.substr(number + 1));
  return {.exists =
              [&project](const std::string& from_root) {
                std::error_code error;
                return std::filesystem::exists(project.path(from_root), error);
              },
          .binary_hints = {{stem}, {is_numbered ? stem.substr(0, number) : stem}, named}};
}

}  // namespace

std::vector<ReportedFailure> read_failures(const Project& project, const TestResolver& resolver,
                                           const std::string& source, const std::vector<std::string>& tests,
                                           Diagnostics& diagnostics) {
  const TestIndex& index = resolver.index();
  const auto refuse = [&](const Location& where, const std::string& message) {
    diagnostics.error(where, message);
    return std::vector<ReportedFailure>{};
  };
  if (names_stored_run(source)) {
    const auto run = find_run(project, source);
    return run ? failures_of_record(*run, index.catalog(), diagnostics)
               : refuse({}, "--from-run: " + run.error().message);
  }
  const auto text = read_file(source).and_then(decode_text);
  if (!text) {
    return text.error().kind == ErrorKind::not_found
               ? refuse({}, fmt::format("--from-run: '{}' is neither a file, nor a run's number, nor 'last'",
                                        source))
               : refuse({source}, text.error().message);
  }
  if (trim(*text).starts_with('{')) {
    const auto run = read_run_json(*text);
    return run ? failures_of_record(*run, index.catalog(), diagnostics)
               : refuse({source}, run.error().message);
  }
  if (!trim(*text).starts_with('<')) {
    return refuse({source}, trim(*text).empty() ? "it is empty; take the report of a job that finished"
                                                : "it is neither JUnit XML nor a run's JSON");
  }
  const auto failures = parse_junit_failures(*text);
  return failures ? identify_failures(index, *failures, junit_context(project, resolver, source, tests),
                                      diagnostics)
                  : refuse({source}, failures.error().message);
}

std::string describe_run_source(const std::string& source) {
  return source == "last" ? "the last run" : names_stored_run(source) ? "run " + source : source;
}

}  // namespace proctor
