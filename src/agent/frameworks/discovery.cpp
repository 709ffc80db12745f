#include "agent/frameworks/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

constexpr int k_pytest_found_nothing = 5;

PytestCollection parse_pytest_collection(std::string_view output) {
  PytestCollection collection;
  bool listing = true;  // the ids come before any section
  std::map<std::string, std::string> errors;
  std::string section;
  for (const std::string_view line : lines(output)) {
    listing = listing && !(line.starts_with("==") && line.ends_with("=="));
    if (listing && contains(line, "::") && !line.starts_with(' ')) {
      collection.cases.emplace_back(line);
    } else if (const size_t at = line.find(" ERROR collecting "); at != std::string_view::npos) {
      const std::string_view rest =
          line.substr(line.find("collecting ") + std::string_view("collecting ").size());
      section = trim(rest.substr(0, rest.find_last_not_of('_') + 1));
    } else if (line.starts_with("E ")) {
      errors[section] = trim(line.substr(1));
    } else if (!listing && line.starts_with("ERROR")) {
      const std::string path(trim(line.substr(0, line.find(" - ")).substr(std::string_view("ERROR").size())));
      collection.broken.push_back({path.empty() ? "." : path, errors[path.empty() ? section : path]});
    } else if (!listing && line.starts_with("SKIPPED [")) {
      const std::string_view rest = trim(line.substr(line.find(']') + 1));
      collection.skipped.push_back({std::string(rest.substr(0, rest.find(':'))),
                                    std::string(trim(rest.substr(std::min(rest.find(' '), rest.size()))))});
    }
  }
  return collection;
}

}  // namespace

Error discovery_failure(const std::string& tool, const Captured& answer) {
  if (!answer.status) {
    return {ErrorKind::unavailable,
            fmt::format("{} did not list its tests within {}", tool, format_duration(k_discovery_timeout))};
  }
  auto printed = lines(trim(trim(answer.err).empty() ? answer.out : answer.err));
  const auto error =
      std::ranges::find_if(printed, [](std::string_view line) { return contains(line, "error:"); });
  return {ErrorKind::unavailable,
          fmt::format("{} ended with {}: {}", tool, to_string(*answer.status),
                      printed.empty() ? "it printed nothing"
                                      : abridged(error != printed.end() ? *error : printed.back(), 300))};
}

Result<PytestCollection> collect_pytest(Command command, const std::vector<std::string>& arguments,
                                        const std::vector<std::string>& entries) {
  const std::string list =
      (std::filesystem::temp_directory_path() / ("proctor-" + random_token() + ".txt")).string();
  for (std::string& word : command.words) {
    if (contains(word, "{list}")) {
      if (const auto written = write_file_atomically(list, join(entries, "\n") + "\n"); !written) {
        return fail(written.error());
      }
      word = replace_all(word, "{list}", list);
    }
  }
  // These come after the project's own options, so that the output has this one shape.
  command.words.insert(command.words.end(),
                       {"--collect-only", "--verbosity=-1", "-rEs", "--color=no", "--tb=short", "--maxfail=0",
                        "--continue-on-collection-errors", "--rootdir=."});
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  const auto answer = capture(command, k_discovery_timeout);
  ::unlink(list.c_str());
  if (!answer) {
    return fail(answer.error());
  }
  PytestCollection collection = parse_pytest_collection(answer->out);
  if (answer->succeeded() ||
      (answer->status && (answer->status->is(k_pytest_found_nothing) || !collection.broken.empty()))) {
    return collection;
  }
  return fail(discovery_failure("pytest", *answer));
}

std::vector<std::string> sorted_cases_within(const std::vector<std::string>& sorted,
                                             const std::string& target, size_t most) {
  const std::string prefix = target == "." ? "" : target;
  std::vector<std::string> found;
  for (auto it = std::ranges::lower_bound(sorted, prefix);
       it != sorted.end() && it->starts_with(prefix) && found.size() < most; ++it) {
    if (lies_within(*it, target)) {
      found.push_back(*it);
    }
  }
  return found;
}

}  // namespace proctor
