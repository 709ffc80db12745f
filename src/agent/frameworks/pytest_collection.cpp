#include "agent/frameworks/pytest_collection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/placeholders.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

bool exists(const TestRequest& request, const std::string& path) {
  std::error_code error;
  return fs::exists(fs::path(request.command.dir) / path, error);
}

CaseReport missing_case(const std::string& id, std::string reason) {
  return {.id = id,
          .ending = CaseReport::Ending::not_collected,
          .outcome = Outcome::failed,
          .reason = std::move(reason),
          .missing = true};
}

class EntryReader {
 public:
  EntryReader(const PytestProcess& process, const TestRequest& request, bool among_others)
      : m_process(process),
        m_request(request),
        m_requested(request, process.groups()),
        m_among_others(among_others) {}

  EntryCases read(const PytestEntry& entry) {
    std::ranges::for_each(entry.targets, [&](const std::string& target) { add_target(target); });
    const bool has_no_case =
        !m_has_cases && std::ranges::none_of(m_uncollected, is_failure, &CaseReport::outcome);
    // Options such as --ignore leave cases out without deselecting them.
    m_cases.deselected = has_no_case && m_uncollected.empty() && !m_request.arguments.empty();
    if (has_no_case && m_has_deselected && m_request.arguments.empty() &&
        m_requested.contains(m_request.id)) {
      m_uncollected.push_back(missing_case(
          m_request.id, "no such test: every one of its cases is deselected" + full_names(entry)));
    }
    std::ranges::transform(m_uncollected, std::back_inserter(m_cases.ids), &CaseReport::id);
    std::ranges::copy(m_cases.collected, std::back_inserter(m_cases.ids));
    CaseSelection selection = m_request.cases;
    if (m_request.split != Split::none && !m_cases.ids.empty()) {
      selection.only.clear();  // it names the part, which has been selected above
    }
    m_cases.chosen = choose_cases(m_cases.collected, std::move(m_uncollected), selection, m_request.filter);
    return std::move(m_cases);
  }

 private:
  // A conftest that filters by the list wants exact ids, and so deselects a test that is named without its
  // parameters.
  std::string full_names(const PytestEntry& entry) const {
    const auto is_list = [](const std::string& word) { return contains(word, k_list_placeholder); };
    if (!contains(m_request.id, "::") || m_request.id != entry.targets.front() ||
        std::ranges::none_of(m_request.command.words, is_list)) {
      return "";
    }
    auto names = m_process.deselected_within(m_request.id, 3);
    std::erase(names, m_request.id);
    return did_you_mean(names);
  }

  // A part is looked up by its names, so that its cost does not grow with the whole entry.
  std::vector<std::string> candidates(const std::string& target) const {
    std::vector<std::string> found;
    for (const std::string& name :
         m_request.split == Split::none ? std::vector<std::string>{} : m_request.cases.only) {
      if (lies_within(name, target) || lies_within(target, name)) {
        std::ranges::move(m_process.cases_within(lies_within(name, target) ? name : target),
                          std::back_inserter(found));
      }
    }
    return found.empty() ? m_process.cases_within(target) : found;
  }

  void add_target(const std::string& target) {
    const auto found = candidates(target);
    std::ranges::copy_if(found, std::back_inserter(m_cases.collected),
                         [&](const std::string& id) { return m_requested.contains(id); });
    const bool has_error = add_collection_errors(target);
    const bool has_deselected = !m_process.deselected_within(target, 1).empty();
    m_has_cases = m_has_cases || !found.empty();
    m_has_deselected = m_has_deselected || has_deselected;
    if (!found.empty() || has_error || has_deselected || !m_requested.contains(target)) {
      return;
    }
    const std::string path = target_path(target);
    if (!m_request.arguments.empty() && path == target && exists(m_request, path)) {
      return;
    }
    auto neighbours = m_process.cases_within(path);
    m_cases.needs_own_process |= m_among_others && neighbours.empty();
    // A conftest that filters by the list has deselected the very test that was meant.
    constexpr size_t k_most_compared = 20'000;
    std::ranges::move(m_process.deselected_within(path, k_most_compared), std::back_inserter(neighbours));
    m_uncollected.push_back(missing_case(
        target, exists(m_request, path) ? "no such test" + did_you_mean(nearest_names(target, neighbours))
                                        : no_such_file(m_request, path)));
  }

  // Returns true if pytest failed to collect, or skipped, something that holds the target or lies within it.
  bool add_collection_errors(const std::string& target) {
    bool has_error = false;
    for (const CollectionError& error : m_process.collection_errors()) {
      if (!lies_within(error.id, target) && !lies_within(target, error.id)) {
        continue;
      }
      has_error = true;
      const std::string& id = lies_within(error.id, target) ? error.id : target;
      if (!m_requested.contains(id) ||
          std::ranges::find(m_uncollected, id, &CaseReport::id) != m_uncollected.end()) {
        continue;
      }
      m_uncollected.push_back({.id = id,
                               .ending = CaseReport::Ending::not_collected,
                               .outcome = error.outcome,
                               .reason = (error.text.empty() ? "" : "cannot be collected: ") + error.reason,
                               .output = error.text});
      keep_end_of_output(m_uncollected.back().output);
      m_cases.error_text +=
          contains(m_cases.error_text, error.text) || error.text.empty() ? "" : error.text + "\n";
      m_cases.needs_own_process |= m_among_others && error.outcome == Outcome::failed;
    }
    return has_error;
  }

  const PytestProcess& m_process;
  const TestRequest& m_request;
  RequestedCases m_requested;
  bool m_among_others;
  EntryCases m_cases;
  std::vector<CaseReport> m_uncollected;
  bool m_has_cases = false;  // in any shard or part
  bool m_has_deselected = false;
};

}  // namespace

bool EntryCases::is_passed_over() const {
  return deselected || (chosen.to_run.empty() && !chosen.settled.empty() &&
                        std::ranges::none_of(chosen.settled, is_failure, &CaseReport::outcome));
}

EntryCases cases_of_entry(const PytestProcess& process, const TestRequest& request, const PytestEntry& entry,
                          bool among_others) {
  return EntryReader(process, request, among_others).read(entry);
}

std::set<std::string> existing_paths(const TestRequest& request, const PytestEntry& entry) {
  std::set<std::string> paths;
  for (const std::string& target : entry.targets) {
    if (exists(request, target_path(target))) {
      paths.insert(target_path(target));
    }
  }
  return paths;
}

std::string no_such_file(const TestRequest& request, const std::string& path) {
  std::vector<std::string> siblings;
  std::error_code error;
  const fs::path folder = fs::path(path).parent_path();
  for (fs::directory_iterator it(request.command.dir / folder, error), end; it != end; it.increment(error)) {
    siblings.push_back((folder / it->path().filename()).string());
  }
  std::ranges::sort(siblings);
  return fmt::format("no such test: there is no {} in {}{}", path, request.command.dir,
                     did_you_mean(nearest_names(path, siblings)));
}

std::vector<std::string> outermost_paths(const std::set<std::string>& paths) {
  std::vector<std::string> kept;
  for (const std::string& path : paths) {
    bool inside = path != "." && paths.contains(".");
    for (size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      inside = inside || paths.contains(path.substr(0, slash));
    }
    if (!inside) {
      kept.push_back(path);
    }
  }
  return kept;
}

void keep_end_of_output(std::string& output) {
  if (output.size() > k_most_case_output) {
    const size_t cut = output.size() - k_most_case_output;
    output.erase(0, std::min(output.find('\n', cut), output.size() - 1) + 1);
  }
}

}  // namespace proctor
