#include "waivers/junit_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

using TestNames = std::vector<std::string>;
using Words = std::vector<std::string>;

std::string last_part(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

// Returns "a.b" for "a/b.py", as pytest writes a file into a class name.
std::string dotted(const std::string& file) {
  return replace_all(file.substr(0, file.size() - std::string_view(".py").size()), "/", ".");
}

Words slice(const Words& words, size_t from, size_t to) {
  return {words.begin() + static_cast<std::ptrdiff_t>(from), words.begin() + static_cast<std::ptrdiff_t>(to)};
}

// pytest writes the file and the classes with dots between them, and counts the file from its rootdir. That
// need not be the folder from which the lists count, and --junit-prefix may add further words.
class PytestNames {
 public:
  PytestNames(const TestIndex& index, const JunitContext& context) : m_index(index), m_context(context) {
    for (const std::string& id : index.ids()) {
      for (const std::string& target : parse_pytest_entry(id).value_or(PytestEntry{}).targets) {
        const std::string path = target_path(target);
        if (path.ends_with(".py")) {
          m_listed_files[dotted(path)] = path;
        } else if (index.holds_cases(id)) {
          m_listed_folders.insert(path);
        }
      }
    }
    for (const Runner& runner : index.catalog().config.project.runners) {
      if (runner.kind.has_node_ids) {
        m_runner_folders.insert(runner.dir);
      }
    }
  }

  // Returns each test that the failure could be. A file that could not be imported has no class name.
  std::vector<TestNames> readings(const JunitFailure& failure) const {
    const bool is_file = failure.classname.empty();
    const auto pieces = split(is_file ? failure.name : failure.classname, '.');
    const Words words(pieces.begin(), pieces.end());
    const std::string function = is_file ? "" : "::" + without_xdist_group(failure.name);
    std::set<TestNames> found;
    constexpr size_t k_most_words = 40;
    for (const auto files_for :
         {&PytestNames::files_named, &PytestNames::files_ending_in, &PytestNames::files_by_convention}) {
      for (size_t first = 0; found.empty() && first < words.size() && words.size() <= k_most_words; ++first) {
        for (size_t end = is_file ? words.size() : first + 1; end <= words.size(); ++end) {
          const std::string classes =
              end == words.size() ? "" : "::" + join(slice(words, end, words.size()), "::");
          for (const std::string& file : (this->*files_for)(slice(words, first, end))) {
            found.insert(tests_of(file + classes + function, is_file));
          }
        }
        found.erase(TestNames{});
      }
    }
    return {found.begin(), found.end()};
  }

 private:
  // With --dist loadgroup, xdist appends `@GROUP`.
  static std::string without_xdist_group(const std::string& name) {
    const size_t parameters_end = name.rfind(']');
    return name.substr(0, name.find('@', parameters_end == std::string::npos ? 0 : parameters_end));
  }

  TestNames tests_of(const std::string& id, bool is_file) const {
    TestNames tests;
    if (!m_index.entry_matches(id).empty()) {
      tests.push_back(id);
    }
    // A waiver of a file does not reach the entries that name one of its functions.
    for (const std::string& entry : is_file ? m_index.entries_within(id) : std::set<std::string>{}) {
      if (!m_index.holds_cases(entry)) {
        tests.push_back(entry);
      }
    }
    return tests;
  }

  bool exists(const std::string& path) const {
    return std::ranges::any_of(
        m_runner_folders, [&](const std::string& folder) { return m_context.exists(folder + "/" + path); });
  }

  // A dot may also be a part of a folder's name, so each way to join the words is tried.
  void add_files_on_disk(const std::string& folder, const Words& module, size_t from, Words& files) const {
    for (size_t end = from + 1; end <= module.size(); ++end) {
      const std::string name = join(slice(module, from, end), ".");
      if (end == module.size() && exists(folder + name + ".py")) {
        files.push_back(folder + name + ".py");
      } else if (end < module.size() && !name.empty() && exists(folder + name)) {
        add_files_on_disk(folder + name + "/", module, end, files);
      }
    }
  }

  Words files_named(const Words& module) const {
    if (const auto listed = m_listed_files.find(join(module, ".")); listed != m_listed_files.end()) {
      return {listed->second};
    }
    Words files;
    add_files_on_disk("", module, 0, files);
    return files;
  }

  Words files_ending_in(const Words& module) const {
    Words files;
    for (const auto& [name, file] : m_listed_files) {
      if (name.ends_with("." + join(module, "."))) {
        files.push_back(file);
      }
    }
    for (const std::string& folder : m_listed_folders) {
      for (std::filesystem::path start = folder; start != "." && start.has_relative_path();
           start = start.parent_path()) {
        add_files_on_disk(start.string() + "/", module, 0, files);
      }
    }
    return files;
  }

  // A sparse checkout may have the lists without the tests. By convention, a test file's name says what it
  // is.
  Words files_by_convention(const Words& module) const {
    const std::string file = join(module, "/") + ".py";
    const bool is_in_absent_folder = std::ranges::any_of(m_listed_folders, [&](const std::string& folder) {
      return file.starts_with(folder + "/") && !exists(folder);
    });
    return is_in_absent_folder && (module.back().starts_with("test_") || module.back().ends_with("_test"))
               ? Words{file}
               : Words{};
  }

  const TestIndex& m_index;
  const JunitContext& m_context;
  std::map<std::string, std::string> m_listed_files;  // by their dotted names
  std::set<std::string> m_listed_folders;
  std::set<std::string> m_runner_folders;
};

class FailureIdentifier {
 public:
  FailureIdentifier(const TestIndex& index, const JunitContext& context)
      : m_index(index), m_context(context), m_pytest(index, context) {
    for (const Stage& stage : index.catalog().stages) {
      m_stages.insert({stage.name, index.catalog().definition_of(stage).name});
    }
    for (const std::string& id : index.ids()) {
      const size_t end = id.find("::");
      const auto& placements = index.placements(id);
      const Runner& runner =
          placements.empty() ? index.catalog().runner_for(id, {}) : *placements.front().runner;
      if (end == std::string::npos && lies_in_binary(index, id + "::case")) {
        m_binaries.push_back({id, "", runner.kind.name});
      } else if (end != std::string::npos && !runner.kind.has_node_ids) {
        m_binaries.push_back({id.substr(0, end), id.substr(end + 2), runner.kind.name});
      }
    }
  }

  std::vector<TestNames> readings(const JunitFailure& failure) const {
    switch (failure.writer) {
      case JunitWriter::proctor:
        return {TestNames{proctor_id(failure.name)}};
      case JunitWriter::ctest:
        return entry_named(failure.name);
      case JunitWriter::gtest:
        return gtest_readings(failure);
      case JunitWriter::other:
        break;
    }
    auto found = m_pytest.readings(failure);
    found = found.empty() && m_index.lists(failure.name) ? entry_named(failure.name) : found;
    found = found.empty() && failure.classname == failure.name ? entry_named(failure.name) : found;
    found = found.empty() ? catch2_readings(failure) : found;
    return found.empty() && failure.classname == failure.suite ? gtest_readings(failure) : found;
  }

  // TensorRT-LLM's jobs name the suite after the stage, and put the stage before each class name.
  std::string stage_of(const JunitFailure& failure) const {
    if (failure.writer == JunitWriter::proctor ||
        (failure.writer == JunitWriter::other && m_stages.contains(failure.suite))) {
      return failure.suite;
    }
    const std::string first = failure.classname.substr(0, failure.classname.find('.'));
    return failure.writer == JunitWriter::other && contains(first, "-") && m_stages.contains(first) ? first
                                                                                                    : "";
  }

 private:
  struct BinaryEntry {
    std::string binary;
    std::string test;  // empty for the whole binary
    std::string framework;
  };

  // To keep its names distinct, Proctor adds " (in ENTRY)" or a number to some.
  std::string proctor_id(std::string name) const {
    if (const size_t mark = name.rfind(" #");
        mark != std::string::npos && parse_integer(name.substr(mark + 2)) && contains(name, " (in ")) {
      name.erase(mark);
    }
    constexpr std::string_view k_in = " (in ";
    for (size_t at = name.find(k_in); at != std::string::npos && name.ends_with(')');
         at = name.find(k_in, at + 1)) {
      if (m_index.lists(name.substr(at + k_in.size(), name.size() - at - k_in.size() - 1))) {
        return name.substr(0, at);
      }
    }
    return name;
  }

  // A list has a name with spaces or quotes as one word of the shell.
  std::vector<TestNames> entry_named(const std::string& name) const {
    for (const std::string& spelling : {quote_word(name), '"' + name + '"'}) {
      if (m_index.lists(spelling)) {
        return {TestNames{spelling}};
      }
    }
    return m_index.entry_matches(name).empty() ? std::vector<TestNames>{}
                                               : std::vector<TestNames>{TestNames{name}};
  }

  std::vector<TestNames> binary_readings(const std::string& framework, const std::string& test,
                                         const std::vector<Words>& hints) const {
    std::set<std::string> listing_it;
    std::set<std::string> possible;
    for (const BinaryEntry& entry : m_binaries) {
      if (entry.test == test) {
        listing_it.insert(entry.binary);
      }
      if (entry.test == test || (entry.test.empty() && entry.framework == framework)) {
        possible.insert(entry.binary);
      }
    }
    std::set<std::string> chosen = listing_it.empty() ? possible : listing_it;
    for (const Words& hint : hints) {
      std::set<std::string> hinted = possible;
      std::erase_if(hinted, [&](const std::string& binary) {
        return std::ranges::count(hint, binary) + std::ranges::count(hint, last_part(binary)) == 0;
      });
      if (hinted.size() == 1) {
        chosen = hinted;
        break;
      }
    }
    std::vector<TestNames> found;
    found.reserve(chosen.size());
    for (const std::string& binary : chosen) {
      found.push_back({binary + "::" + test});
    }
    return found;
  }

  // CMake's gtest_discover_tests gives each test the same name in CTest.
  std::vector<TestNames> gtest_readings(const JunitFailure& failure) const {
    const std::string test = failure.classname + "." + failure.name;
    const auto found =
        m_index.lists(test) ? entry_named(test) : binary_readings("gtest", test, m_context.binary_hints);
    return found.empty() ? entry_named(test) : found;
  }

  // Catch2 names the suite after the binary.
  std::vector<TestNames> catch2_readings(const JunitFailure& failure) const {
    const bool is_known = std::ranges::any_of(
        m_binaries, [&](const BinaryEntry& entry) { return last_part(entry.binary) == failure.suite; });
    // It appends a section's name after a slash, and a waiver cannot name a section.
    const auto is_listed = [&](const BinaryEntry& entry) { return entry.test == failure.name; };
    const std::string test = std::ranges::any_of(m_binaries, is_listed)
                                 ? failure.name
                                 : failure.name.substr(0, failure.name.find('/'));
    return is_known ? binary_readings("catch2", test, {{failure.suite}}) : std::vector<TestNames>{};
  }

  const TestIndex& m_index;
  const JunitContext& m_context;
  PytestNames m_pytest;
  std::vector<BinaryEntry> m_binaries;
  std::set<std::string> m_stages;
};

}  // namespace

std::vector<ReportedFailure> identify_failures(const TestIndex& index,
                                               const std::vector<JunitFailure>& failures,
                                               const JunitContext& context, Diagnostics& diagnostics) {
  const FailureIdentifier identifier(index, context);
  std::vector<ReportedFailure> identified;
  for (const JunitFailure& failure : failures) {
    const auto readings = identifier.readings(failure);
    const std::string label = failure.classname.empty() || failure.classname == failure.name
                                  ? failure.name
                                  : failure.classname + "." + failure.name;
    if (readings.empty()) {
      diagnostics.warning({}, fmt::format("'{}' failed, but it fits no entry of the lists", label));
    } else if (readings.size() > 1) {
      TestNames choices;
      std::ranges::transform(readings, std::back_inserter(choices),
                             [](const TestNames& tests) { return "'" + tests.front() + "'"; });
      diagnostics.warning(
          {}, fmt::format("'{}' failed, but it could be any of {}; {}", label, join_some(choices, 3),
                          failure.writer == JunitWriter::gtest ? "give the binary as TEST"
                                                               : "waive the right one by its name"));
    }
    const GpuType* model =
        failure.device.empty() ? nullptr : index.catalog().config.project.gpu_types.of_device(failure.device);
    for (const std::string& test : readings.size() == 1 ? readings.front() : TestNames{}) {
      identified.push_back({.test = test,
                            .stage = identifier.stage_of(failure),
                            .gpu = failure.gpu,
                            .model = model != nullptr ? model->name : "",
                            .error = failure.error,
                            .output = failure.output});
    }
  }
  return identified;
}

}  // namespace proctor
