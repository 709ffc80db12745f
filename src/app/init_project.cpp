#include "app/init_project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "agent/frameworks/ctest_rules.hpp"
#include "agent/frameworks/discovery.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/config.hpp"
#include "catalog/conventions.hpp"
#include "catalog/marked_line.hpp"
#include "catalog/stage.hpp"
#include "catalog/yaml_text.hpp"
#include "inputs/default_inputs.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_sample_list =
    R"(# Each entry is a command: exit 0 passes, 77 skips, and anything else fails.
version: 0.0.1
smoke:
- condition: {}
  tests:
  - echo hello
  - test -f proctor.yml TIMEOUT (1)
- condition:
    ranges: {system_gpu_count: {gte: 1}}
  tests:
  - nvidia-smi -L
)";

constexpr std::string_view k_waive_file_heading =
    R"(# Known failures, one a line; `proctor waive add TEST --reason TEXT` writes them:
#   [full:SCOPE/]TEST SKIP|XFAIL|UNSTABLE (reason) # owner=@name expires=YYYY-MM-DD
)";

class ProjectInitializer {
 public:
  ProjectInitializer(const std::string& root, InitRequest request, Diagnostics& diagnostics)
      : m_root(root), m_request(std::move(request)), m_diagnostics(diagnostics), m_scaffold{root} {}

  Scaffold initialize() && {
    if (!m_request.ctest && !m_request.pytest) {
      m_request.ctest = find_build_folder();
      m_request.pytest = find_pytest_folder();
      m_found_by_search = true;
    }
    if (m_request.ctest) {
      add_ctest(from_root(*m_request.ctest));
    }
    if (m_request.pytest) {
      add_pytest(from_root(*m_request.pytest));
    }
    if (!m_request.ctest && !m_request.pytest) {
      add_sample();
    }
    m_scaffold.files[k_config_file] =
        "# Marks the project's root. Every key is optional.\nversion: 1\n" +
        (m_runners.empty() ? "" : "runners:\n" + m_runners) +
        format_default_inputs({m_root,
                               m_root,
                               m_request.pytest.has_value(),
                               {},
                               m_request.ctest ? from_root(*m_request.ctest) : ""});
    m_scaffold.files["stages/ci.yml"] =
        "# A stage's name gives its hardware: CPU-..., H100-..., H100-4_GPUs-...\nversion: 1\nstages:\n" +
        m_stages;
    if (const std::string waives = ProjectSettings{}.waives.path; !has(waives)) {
      m_scaffold.files[waives] = k_waive_file_heading;
    }
    m_scaffold.summary = join(m_found, " and ");
    return std::move(m_scaffold);
  }

 private:
  bool has(const std::filesystem::path& path) const {
    std::error_code error;
    return std::filesystem::exists(m_root / path, error);
  }

  bool file_holds(const std::filesystem::path& path, std::string_view text) const {
    return contains(read_file((m_root / path).string()).value_or(""), text);
  }

  std::string from_root(const std::string& path) const {
    std::error_code error;
    return std::filesystem::relative(m_root / path, m_root, error).string();
  }

  std::set<std::string> names_in(const std::string& folder) const {
    std::set<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator it(m_root / folder, error), end; it != end;
         it.increment(error)) {
      names.insert((folder / it->path().filename()).lexically_normal().string());
    }
    return names;
  }

  std::optional<std::string> find_build_folder() const {
    std::vector<std::string> folders{"build", "."};
    for (const char* parent : {".", "build", "out/build"}) {
      std::ranges::copy(names_in(parent), std::back_inserter(folders));
    }
    const auto found = std::ranges::find_if(
        folders, [&](const std::string& folder) { return has(folder + "/CTestTestfile.cmake"); });
    return found == folders.end() ? std::nullopt : std::optional(*found);
  }

  // If the project configures pytest, this returns the root, so that pytest's own settings choose the tests.
  std::optional<std::string> find_pytest_folder() const {
    if (has("pytest.ini") || file_holds("pyproject.toml", "[tool.pytest") ||
        file_holds("setup.cfg", "[tool:pytest]") || file_holds("tox.ini", "[pytest]")) {
      return ".";
    }
    for (const std::string top : {".", "tests", "test"}) {
      std::set<std::string> names = names_in(top);
      for (const std::string& folder : top == "." ? std::set<std::string>{} : names_in(top)) {
        names.merge(names_in(folder));
      }
      if (std::ranges::any_of(names, is_python_test)) {
        return top;
      }
    }
    return has_python_test_anywhere() ? std::optional<std::string>(".") : std::nullopt;
  }

  static bool is_python_test(const std::string& path) {
    return path.ends_with("_test.py") || (path.ends_with(".py") && contains("/" + path, "/test_"));
  }

  // Many packages keep their tests inside. The search leaves out the folders that hold other people's code.
  bool has_python_test_anywhere() const {
    constexpr int k_most_names = 100'000;
    constexpr std::array k_foreign{".*",          "build*",   "dist",    "node_modules",
                                   "third_party", "3rdparty", "extern*", "vendor"};
    std::error_code error;
    std::filesystem::recursive_directory_iterator it(
        m_root, std::filesystem::directory_options::skip_permission_denied, error);
    for (int seen = 0; seen < k_most_names && it != end(it); ++seen, it.increment(error)) {
      const std::string name = it->path().filename();
      if (is_python_test(name)) {
        return true;
      }
      if (it->is_directory(error) && (has(it->path() / "pyvenv.cfg") || has(it->path() / "conda-meta") ||
                                      std::ranges::any_of(k_foreign, [&](const char* pattern) {
                                        return wildcard_match(pattern, name);
                                      }))) {
        it.disable_recursion_pending();
      }
    }
    return false;
  }

  // Returns the stage's name.
  std::string add_stage(const std::string& suite, const std::string& default_gpu) {
    const std::string gpu = m_request.gpu.value_or(default_gpu);
    if (lower(gpu) == k_all_gpus) {
      m_stages +=
          fmt::format("  - {{name: AllGPUs-{}, list: {}, gpu: {}}}\n", suite, lower(suite), k_all_gpus);
      return "AllGPUs-" + suite;
    }
    const bool any = lower(gpu) == "any" || gpu == "*";
    const bool none = lower(gpu) == "none" || equal_ignoring_case(gpu, k_no_gpu);
    const GpuTypes types;
    const GpuType* type = types.resolve(gpu);
    if (!any && !none && type == nullptr) {
      m_diagnostics.error({}, fmt::format("--gpu takes 'all', 'any', 'none' or a GPU type, not '{}'{}", gpu,
                                          suggestion(gpu, types.names())));
    }
    std::string name = fmt::format("{}-{}", any ? "AnyGPU" : type != nullptr ? type->name : k_no_gpu, suite);
    m_stages += fmt::format("  - {{name: {}, list: {}{}}}\n", name, lower(suite), any ? ", gpu: \"*\"" : "");
    return name;
  }

  void add_list(const std::string& suite, const std::string& folder,
                const std::optional<std::string>& entry) {
    const auto read = parse_marked_line(entry.value_or(""), LineKind::text_entry);
    if (!entry) {
      m_diagnostics.error(
          {}, fmt::format("{} finds no test in '{}'; name the suite with --ctest BUILD or --pytest DIR",
                          suite, folder));
    } else if (!read || read->name != *entry || contains(*entry, "\n")) {
      m_diagnostics.error({}, fmt::format("a list cannot carry the name of the folder '{}'", folder));
    }
    m_scaffold.files[fmt::format("test_lists/{}.txt", lower(suite))] = entry.value_or("") + "\n";
  }

  // Of several configurations, this chooses the first of those with the most built tests.
  Command ctest_command(const std::string& build) const {
    Command best{{"ctest"}, (m_root / build).string()};
    std::ptrdiff_t most_built = -1;
    for (const std::string& configuration : ctest_configurations(best.dir)) {
      const Command command{{"ctest", "-C", configuration}, best.dir};
      const auto listing = list_ctest(command);
      const auto built =
          listing ? std::ranges::count_if(listing->processes,
                                          [](const CtestProcess& test) { return !test.words.empty(); })
                  : 0;
      if (built > most_built) {
        most_built = built;
        best = command;
      }
    }
    return best;
  }

  void warn_of_resource_groups(const CtestListing& listing) {
    std::vector<std::string> names;
    for (size_t test = 0; test < listing.suite.size(); ++test) {
      if (gpus_needed(listing.processes[test]) > 1) {
        names.push_back(listing.suite.id(test));
      }
    }
    if (!names.empty() && lower(m_request.gpu.value_or(k_all_gpus)) != k_all_gpus) {
      m_diagnostics.warning({}, fmt::format("the RESOURCE_GROUPS of {} need several GPUs; raise 'gpus' in "
                                            "stages/ci.yml, or give those tests a stage of their own",
                                            join_some(names, 5)));
    }
  }

  // The entry is the whole suite, so that a test runs as soon as CMake has it.
  void add_ctest(const std::string& build) {
    const Command command = ctest_command(build);
    const auto listing =
        has(build + "/CTestTestfile.cmake")
            ? list_ctest(command)
            : fail(ErrorKind::not_found, "it has no CTestTestfile.cmake; name a configured build folder");
    if (!listing) {
      m_diagnostics.error({}, fmt::format("CTest in '{}': {}", build, listing.error().message),
                          listing.error().kind);
      return;
    }
    if (std::ranges::any_of(listing->suite.tests(),
                            [](const CtestTest& test) { return contains(test.name, "_NOT_BUILT"); })) {
      m_diagnostics.warning({},
                            fmt::format("some tests in '{}' are not built yet, so they will fail", build));
    }
    warn_of_resource_groups(*listing);
    add_list("CTest", build, "*");
    m_found.push_back(fmt::format("{} from CTest in '{}'", counted(listing->suite.size(), "test"), build));
    add_stage("CTest", k_all_gpus);
    m_runners += fmt::format("  - {{match: \"*\", {}kind: ctest, dir: {}{}}}\n",
                             m_request.pytest ? "stages: \"*-CTest*\", " : "", yaml_scalar(build),
                             command.words.size() > 1 ? fmt::format(", command: [ctest, -C, {}]",
                                                                    yaml_scalar(command.words.back()))
                                                      : "");
  }

  Result<PytestCollection> collect(const std::vector<std::string>& paths) const {
    return collect_pytest({{"python3", "-m", "pytest"}, m_root.string()}, paths, {});
  }

  // The entry is the whole suite, so that a test runs wherever it is added. It is the folder if the user
  // named that, or if plain pytest fails on files outside it.
  void add_pytest(const std::string& folder) {
    const auto is_inside = [&](const PytestCollection::FileProblem& file) {
      return lies_within(file.path, folder);
    };
    bool whole = folder == "." || m_found_by_search;
    auto collection = collect(whole ? std::vector<std::string>{} : std::vector{folder});
    if (whole && folder != "." && !(collection && std::ranges::all_of(collection->broken, is_inside))) {
      whole = false;
      collection = collect({folder});
    }
    if (!collection) {
      m_diagnostics.error({}, fmt::format("pytest in '{}': {}", folder, collection.error().message),
                          collection.error().kind);
      return;
    }
    for (const auto& [path, reason] : collection->broken) {
      m_diagnostics.warning({path}, "pytest cannot collect it, so it will fail: " + reason);
    }
    std::optional<std::string> entry;
    if (!collection->cases.empty() || !collection->broken.empty() || !collection->skipped.empty()) {
      entry = whole ? k_whole_pytest_suite : quote_word(folder);
    }
    add_list("pytest", folder, entry);
    m_found.push_back(fmt::format("{} from pytest in '{}'", counted(collection->cases.size(), "test"),
                                  whole ? "." : folder));
    add_stage("Pytest", k_all_gpus);
    m_runners += "  - {match: \"*\", kind: pytest, split: file, command: [python3, -m, pytest]}\n";
  }

  void add_sample() {
    if (file_holds("CMakeLists.txt", "enable_testing") || file_holds("CMakeLists.txt", "include(CTest)")) {
      m_diagnostics.error({},
                          "CMakeLists.txt has tests, but no build folder was found; build the project first, "
                          "or name the folder with --ctest BUILD");
    }
    m_scaffold.files["test_lists/smoke.yml"] = k_sample_list;
    if (leading_gpu_type(add_stage("Smoke", "none")) == k_no_gpu) {
      m_stages +=
          fmt::format("  - {{name: AnyGPU-Smoke-{}, list: smoke, gpu: \"*\"}}\n", k_post_merge_keyword);
    }
    m_found.emplace_back("a sample suite");
  }

  std::filesystem::path m_root;
  InitRequest m_request;
  Diagnostics& m_diagnostics;
  Scaffold m_scaffold;
  bool m_found_by_search = false;
  std::string m_runners;
  std::string m_stages;
  std::vector<std::string> m_found;
};

}  // namespace

Scaffold scaffold_project(const std::string& root, InitRequest request, Diagnostics& diagnostics) {
  return ProjectInitializer(root, std::move(request), diagnostics).initialize();
}

}  // namespace proctor
