#include "app/inspect/affected.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "app/evidence/forecast.hpp"
#include "app/machine.hpp"
#include "app/typed_paths.hpp"

namespace proctor {
namespace {

// Turns what the user has typed into the names that an observation has.
class AskedPathReader {
 public:
  explicit AskedPathReader(const Project& project) : m_root(resolved(project.root)) {
    const std::vector<std::string> starts = path_context(project).starts;
    m_checkout = starts.size() > 1 ? resolved(starts.back()) : m_root;
  }

  // An edit through a link changes the file behind it, so a link gives two paths. The result is empty if the
  // path is outside the checkout.
  std::vector<AskedPath> read(const std::string& typed) const {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(typed, error);
    std::vector<std::filesystem::path> names{resolved(absolute)};
    if (std::filesystem::is_symlink(absolute, error)) {
      names.insert(names.begin(), resolved(absolute.parent_path()) / absolute.filename());
    }
    std::vector<AskedPath> paths;
    for (const std::filesystem::path& name : names) {
      if (*name.lexically_relative(m_checkout).begin() != "..") {
        paths.push_back({from_root(name), typed.ends_with('/') || std::filesystem::is_directory(name, error),
                         first_missing(name)});
      }
    }
    return paths;
  }

 private:
  static std::filesystem::path resolved(const std::filesystem::path& path) {
    std::error_code error;
    const std::filesystem::path real = std::filesystem::weakly_canonical(path, error);
    const std::filesystem::path normal = error ? path.lexically_normal() : real;
    return normal.has_filename() ? normal : normal.parent_path();
  }

  std::string from_root(const std::filesystem::path& path) const {
    return path.lexically_relative(m_root).string();
  }

  std::optional<std::string> first_missing(std::filesystem::path path) const {
    std::error_code error;
    if (std::filesystem::exists(std::filesystem::symlink_status(path, error))) {
      return std::nullopt;
    }
    while (path.has_relative_path() && !std::filesystem::is_directory(path.parent_path(), error)) {
      path = path.parent_path();
    }
    return from_root(path);
  }

  std::filesystem::path m_root;
  std::filesystem::path m_checkout;
};

void warn_of_own_files(const Catalog& catalog, const std::vector<std::string>& paths,
                       Diagnostics& diagnostics) {
  for (const std::string& path : paths) {
    if (std::ranges::binary_search(catalog.config.policy.inputs.back().own_files, path)) {
      diagnostics.warning({}, fmt::format("'{}' also counts by what it says about each test; "
                                          "'plan --reuse-test' shows what an edit to it runs",
                                          path));
    }
  }
}

// The entry itself has the empty name.
using AnswersByPart = std::map<std::string, std::optional<AffectedTest>>;

// A split entry is shown as its files. It gets a row of its own only for what none of them accounts for, such
// as the folder in which a new test would be found.
void add_answers(AffectedTests& result, AnswersByPart answers) {
  const std::optional<AffectedTest>& entry = answers[""];
  const auto accounts_for_entry = [&](const auto& part) {
    return !part.first.empty() && part.second && part.second->dependence.kind <= entry->dependence.kind;
  };
  if (answers.size() > 1 && (!entry || std::ranges::any_of(answers, accounts_for_entry))) {
    answers.erase("");
  }
  for (auto& [part, answer] : answers) {
    if (answer) {
      result.tests.push_back(std::move(*answer));
    } else {
      ++result.unaffected;
    }
  }
}

}  // namespace

UseCaseResult<AffectedTests> find_affected(const Project& project, const AffectedRequest& request,
                                           Diagnostics& diagnostics) {
  const Catalog catalog = load_catalog(project, diagnostics);
  const Inventory inventory =
      request.executor->info().remote
          ? Inventory{}
          : load_inventory(request.inventory, catalog.config.project.gpu_types, false, diagnostics);
  AffectedTests result;
  std::vector<AskedPath> asked;
  const AskedPathReader reader(project);
  for (const std::string& typed : request.paths) {
    const std::vector<AskedPath> paths = reader.read(typed);
    if (paths.empty()) {
      diagnostics.error({},
                        fmt::format("'{}' is outside the checkout, where nothing is observed; paths count "
                                    "from the working directory",
                                    typed));
      continue;
    }
    result.paths.push_back(paths.front().path);
    asked.insert(asked.end(), paths.begin(), paths.end());
    if (paths.front().missing) {
      diagnostics.warning({}, fmt::format("'{}' does not exist, so it counts as added or removed", typed));
    }
  }
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  warn_of_own_files(catalog, result.paths, diagnostics);

  Diagnostics ignored;  // `check` reports what is wrong with the stages
  const Plan plan = make_plan(catalog, {{.extra_stage = {"*"}}}, ignored);
  DependenceFinder finder(catalog, std::move(asked));
  // A test may be visited twice, and its last answer counts.
  std::map<std::pair<size_t, size_t>, AnswersByPart> answers;
  ReuseForecaster(project, catalog, inventory, *request.executor, {})
      .visit_observations(plan, [&](TestRef ref, const LastObservation& seen) {
        const PlannedStage& stage = plan.stages[ref.stage];
        const PlannedTest& test = stage.tests[ref.test];
        if (stage.definition->disabled || test.always_skipped()) {
          return;
        }
        auto& answer = answers[{ref.stage, ref.test}][seen.part] = std::nullopt;
        if (auto dependence = finder.find(*stage.definition, seen)) {
          answer = {stage.name, test.id, seen.part, std::move(*dependence), seen.run};
        }
      });
  for (auto& [entry, of_entry] : answers) {
    add_answers(result, std::move(of_entry));
  }
  return result;
}

}  // namespace proctor
