#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "report/analysis_text.hpp"
#include "report/failures.hpp"
#include "report/html/sections.hpp"
#include "report/html/text_views.hpp"

namespace proctor {
namespace {

constexpr size_t k_max_cards = 200;
constexpr size_t k_open_cards = 5;
constexpr size_t k_coloured_cards = 20;
constexpr size_t k_max_groups = 5;
constexpr size_t k_max_card_rows = 20;

std::string file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view label_tone(FailureLabel label) {
  switch (label) {
    case FailureLabel::new_failure:
      return "bad";
    case FailureLabel::flaky:
    case FailureLabel::infrastructure:
      return "warn";
    case FailureLabel::also_on_target:
      return "busy";
    case FailureLabel::unknown:
      break;
  }
  return "quiet";
}

Json label_view(FailureLabel label) {
  return {{"text", label_text(label)}, {"tone", label_tone(label)}};
}

bool is_unexplained(const TestRecord& test) {
  return !test.analysis || may_be_caused_by_change(test.analysis->label);
}

Json cited_runs(const RunRecord& run, const FailureAnalysis& analysis, const LinkPrefixes& links) {
  std::set<RunId> runs;
  if (analysis.target) {
    runs.insert({analysis.target->nearest.run, analysis.target->passed_since.value_or(run.header.id)});
  }
  if (analysis.flaky) {
    runs.insert(analysis.flaky->history.failed_in.begin(), analysis.flaky->history.failed_in.end());
  }
  if (analysis.previous) {
    runs.insert(analysis.previous->run);
  }
  Json cited = Json::array();
  for (const RunId id : runs) {
    if (id != run.header.id && !links.run.empty()) {
      cited.push_back(
          {{"text", fmt::format("Run {}", id)}, {"href", link_to(links.run, std::to_string(id))}});
    }
  }
  return cited;
}

Json failed_cases(const TestRecord& test, bool repeated, const LinkPrefixes& links) {
  auto cases = test.cases(repeated);
  const bool has_cases = has_inner_cases(test, cases);
  std::erase_if(cases, [](const CaseResult& result) { return !is_failure(result.outcome); });
  if (!has_cases || cases.empty()) {
    return nullptr;
  }
  Json rows = Json::array();
  for (size_t i = 0; i < std::min(cases.size(), k_max_card_rows); ++i) {
    rows.push_back(
        {{"id", cases[i].id}, {"href", link_to(links.history, cases[i].id)}, {"reason", cases[i].reason}});
  }
  return {{"rows", std::move(rows)},
          {"more", cases.size() > k_max_card_rows ? with_commas(cases.size() - k_max_card_rows) : ""}};
}

// If there are too many attempts to list, one attempt is shown for each distinct error.
Json attempt_rows(const TestRecord& test, const LinkPrefixes& links) {
  std::vector<const Attempt*> shown;
  if (test.attempts.size() <= k_max_card_rows) {
    std::ranges::transform(test.attempts, std::back_inserter(shown), [](const Attempt& one) { return &one; });
  } else {
    for (const auto& group : failures_by_error(test)) {
      shown.push_back(group.front());
    }
    shown.resize(std::min(shown.size(), k_max_card_rows));
  }
  Json rows = Json::array();
  for (const Attempt* attempt : shown) {
    const std::string gpus = attempt->gpus.empty() ? "" : " on " + gpus_text(attempt->gpus);
    rows.push_back({{"text", fmt::format("Attempt {}: {} after {}{}{}{}", attempt->number,
                                         replace_all(to_string(attempt->outcome), "_", " "),
                                         format_duration(attempt->duration), gpus,
                                         attempt->place.empty() ? "" : " in ", attempt->place)},
                    {"log", links.any() ? file_name(attempt->log) : attempt->log},
                    {"href", log_link(links, attempt->log)}});
  }
  return rows;
}

std::string repeat_command(const RunRecord& run, TestRef test, const LinkPrefixes& links) {
  auto words = repeat_arguments(run, run.stages[test.stage], run.test(test));
  for (size_t i = 1; links.any() && i < words.size(); ++i) {
    words[i] = words[i - 1] == "--inventory" ? file_name(words[i]) : words[i];
  }
  return "proctor " + shown_command(words);
}

// The stored tail has lost its colours. Each of its lines gets them back if the log still has the same line.
Json tail_view(const Attempt* attempt, const LogTailReader& log_tail) {
  if (attempt == nullptr || attempt->tail.empty()) {
    return nullptr;
  }
  std::map<std::string, StyledLine, std::less<>> coloured;
  if (const std::string output = log_tail ? log_tail(attempt->log) : ""; contains(output, "\x1B[")) {
    for (const StyledLine& line : styled_lines(output)) {
      coloured[line.text()] = line;
    }
  }
  Json shown = Json::array();
  for (const std::string_view line : lines(attempt->tail)) {
    const auto found = coloured.find(line);
    shown.push_back(
        log_line_view(found != coloured.end() ? found->second : StyledLine{.pieces = {{std::string(line)}}}));
  }
  return {{"lines", std::move(shown)}};
}

Json card_view(const RunRecord& run, TestRef ref, bool open, const LinkPrefixes& links,
               const LogTailReader& log_tail) {
  const TestRecord& test = run.test(ref);
  const Attempt* attempt = test.representative_attempt();
  const bool repeated = run.is_repeated(test) && test.attempts.size() > 1;
  const std::string error = test.analysis        ? test.analysis->error
                            : attempt != nullptr ? describe_failure(*attempt)
                                                 : test.result.reason;
  const auto key = key_lines(test);
  const bool error_covers_key_lines = key.empty() || (key.size() == 1 && contains(error, trim(key.front())));
  Json card{{"key", page_key(ref)},
            {"open", open},
            {"id", test.id},
            {"history_href", link_to(links.history, test.id)},
            {"log_href", attempt != nullptr ? log_link(links, attempt->log) : ""},
            {"stage", run.stages[ref.stage].header.name},
            {"outcome", badge_view(to_string(test.result.outcome))},
            {"error", repeated ? repeat_tally(test) + "; " + error : error},
            {"cases", failed_cases(test, repeated, links)},
            {"key_lines", error_covers_key_lines ? "" : join(key, "\n")},
            {"tail", tail_view(attempt, log_tail)},
            {"tail_open", error_covers_key_lines},
            {"attempts", attempt_rows(test, links)},
            {"repeat", repeat_command(run, ref, links)}};
  if (test.analysis) {
    card["analysis"] = {{"label", label_view(test.analysis->label)},
                        {"evidence", evidence_sentences(run, *test.analysis)},
                        {"runs", cited_runs(run, *test.analysis, links)}};
  }
  return card;
}

}  // namespace

std::string page_key(TestRef test) {
  return fmt::format("{}-{}", test.stage, test.test);
}

std::string log_link(const LinkPrefixes& links, const std::string& log) {
  return log.empty() ? "" : link_to(links.log, file_name(log));
}

std::string gpus_text(const std::vector<int>& gpus) {
  std::string text;
  for (const int index : gpus) {
    text += fmt::format("{}{}", text.empty() ? "GPU " : ", ", index);
  }
  return text;
}

std::vector<TestRef> failures_to_show(const RunRecord& run) {
  auto failures = failures_by_urgency(run);
  if (failures.size() > k_max_cards) {
    // An error that thousands of tests share must not crowd out the other errors.
    std::ranges::stable_partition(failures, [&](TestRef test) {
      const auto& analysis = run.test(test).analysis;
      return !analysis || !analysis->group || run.error_groups[*analysis->group].tests.front() == test;
    });
    failures.resize(k_max_cards);
  }
  return failures;
}

Json failures_view(const RunRecord& run, const std::vector<TestRef>& shown, const RunPageOptions& options) {
  if (shown.empty()) {
    return nullptr;
  }
  const size_t total = failures_by_urgency(run).size();
  Json view{{"count", with_commas(total)},
            {"labels", describe_labels(run)},
            {"more", total > shown.size() ? with_commas(total - shown.size()) : ""},
            {"groups", Json::array()},
            {"more_groups", run.error_groups.size() > k_max_groups
                                ? counted(run.error_groups.size() - k_max_groups, "smaller group")
                                : ""},
            {"cards", Json::array()}};
  for (size_t i = 0; i < std::min(run.error_groups.size(), k_max_groups); ++i) {
    const ErrorGroup& group = run.error_groups[i];
    view["groups"].push_back({{"index", i},
                              {"size", with_commas(group.tests.size())},
                              {"error", group.error},
                              {"members", name_members(run, group, 3)}});
  }
  for (const TestRef test : shown) {
    // A failure that has another explanation starts folded, unless it is the first.
    const bool open = view["cards"].size() < (is_unexplained(run.test(test)) ? k_open_cards : 1);
    view["cards"].push_back(card_view(run, test, open, options.links,
                                      view["cards"].size() < k_coloured_cards ? options.log_tail : nullptr));
  }
  return view;
}

}  // namespace proctor
