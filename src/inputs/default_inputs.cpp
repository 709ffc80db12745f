#include "inputs/default_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "catalog/yaml_text.hpp"
#include "process/process.hpp"

namespace proctor {
namespace {

// The name of each package's folder holds its version. Unlike `pip freeze`, this is quick, needs no
// pip, and does not print the commit of a package that is installed for editing.
constexpr std::string_view k_python_probe =
    R"yaml([python3, -c, "import glob, sys; print(sys.version, [sorted(glob.glob(p + '/*-info')) for p in sys.path])"])yaml";

// Code that holds one of these may read any document.
const std::vector<std::string> k_document_readers{"*doctest*", "*sybil*", "*glob*.md*", "*glob*.rst*",
                                                  "*\".md\"*", "*'.md'*", "*\".rst\"*", "*'.rst'*"};

bool holds_tests(const std::filesystem::path& folder) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error)) {
    if (any_wildcard_matches({"test_*.py", "*_test.py", "test*.txt", "conftest.py", "CMakeLists.txt"},
                             it->path().filename().string())) {
      return true;
    }
  }
  return static_cast<bool>(error);
}

// The documents at the top of the sources. A folder's name ends in a slash.
std::set<std::string> documents_in(const std::string& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const std::string name = it->path().filename().string();
    if (std::error_code ignored; it->is_directory(ignored)) {
      if ((name == "docs" || name == "doc") && !holds_tests(it->path())) {
        names.insert(name + "/");
      }
    } else if (any_wildcard_matches({"*.md", "*.rst"}, name) && is_alphanumeric(name.front())) {
      names.insert(name);
    }
  }
  return names;
}

bool is_prose(std::string_view line) {
  return line.starts_with("# ") || line.starts_with("//") || line.starts_with("* ") ||
         contains(line, "://") || line.starts_with("readme") || line.starts_with("long_description");
}

// The lines of code that may be about documents. Returns nothing if they could not be searched.
std::optional<std::vector<std::string>> lines_about_documents(const std::string& folder) {
  const Command search{{"git",
                        "grep",
                        "--no-index",
                        "--exclude-standard",
                        "-I",
                        "-h",
                        "-i",
                        "-E",
                        "--no-color",
                        "--no-line-number",
                        "--no-column",
                        "-e",
                        R"(\.md|\.rst|\<docs?\>|doctest|sybil)",
                        "--",
                        ".",
                        ":!*.md",
                        ":!*.rst",
                        ":!docs",
                        ":!doc",
                        ":!.git*",
                        ":!*.groovy",
                        ":!MANIFEST.in",
                        ":!LICENSE*"},
                       folder};
  const auto answer = capture(search, Seconds(30));
  if (!answer || !answer->status || !(answer->status->is(0) || answer->status->is(1))) {
    return std::nullopt;
  }
  std::vector<std::string> found;
  for (const std::string_view line : lines(answer->out)) {
    if (!is_prose(trim(line))) {
      found.emplace_back(line);
    }
  }
  return found;
}

bool names_document(std::string_view line, const std::string& document) {
  if (any_wildcard_matches(k_document_readers, line, Case::ignored) || contains(line, "*.md") ||
      contains(line, "*.rst")) {
    return true;
  }
  if (!document.ends_with('/')) {
    return contains(line, document);
  }
  const std::string name = document.substr(0, document.size() - 1);
  return contains(line, name + "/") || contains(line, "/" + name) || contains(line, "\"" + name + "\"") ||
         contains(line, "'" + name + "'") || contains(line, name + ")") || trim(line).ends_with(" " + name);
}

std::vector<std::string> ignorable_documents(const DefaultInputs& wanted) {
  const auto documents = documents_in(wanted.sources);
  const auto code = documents.empty() ? std::nullopt : lines_about_documents(wanted.sources);
  std::vector<std::string> patterns;
  for (const std::string& document : code ? documents : std::set<std::string>{}) {
    if (std::ranges::none_of(*code,
                             [&](const std::string& line) { return names_document(line, document); })) {
      const std::filesystem::path path =
          wanted.sources + "/" + document + (document.ends_with('/') ? "*" : "");
      patterns.push_back(yaml_scalar(path.lexically_relative(wanted.root).string()));
    }
  }
  return patterns;
}

// Tests write into such a folder. The programs and the copies of sources in it count anyway.
bool is_unignored_build(const DefaultInputs& wanted) {
  const auto lists_nothing = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"git", "--literal-pathspecs", "ls-files"});
    const auto answer = capture({std::move(words), wanted.root}, Seconds(30));
    return answer && answer->succeeded() ? std::optional(answer->out.empty()) : std::nullopt;
  };
  std::error_code error;
  return !wanted.build.empty() &&
         !std::filesystem::exists(wanted.root + "/" + wanted.build + "/CMakeLists.txt", error) &&
         lists_nothing({"--", wanted.build}) == true &&
         lists_nothing({"--others", "--exclude-standard", "--", wanted.build + "/CMakeCache.txt"}) == false;
}

}  // namespace

std::string format_default_inputs(const DefaultInputs& wanted) {
  std::vector<std::string> ignored = ignorable_documents(wanted);
  if (is_unignored_build(wanted)) {
    ignored.push_back(yaml_scalar(wanted.build + "/*"));
  }
  std::string text = fmt::format(
      "inputs:\n"
      "  # An edit to any other file runs the tests again under --reuse-test. Name only files that no test "
      "reads.\n"
      "  ignore: [{}]\n",
      join(ignored, ", "));
  if (!wanted.variables.empty()) {
    text += fmt::format("  env: [{}]\n", join(wanted.variables, ", "));
  }
  if (wanted.uses_python) {
    text += fmt::format(
        "  # The tests also run again with another Python, or another version of a package.\n  probe: {}\n",
        k_python_probe);
  }
  return text +
         "  # With `observe`, a test depends only on the files that its processes look at, so a change runs "
         "fewer tests.\n"
         "  # The cost: each entry, or each file of a split one, starts a process of its own, and opening "
         "files is slower.\n"
         "  # observe: true\n";
}

}  // namespace proctor
