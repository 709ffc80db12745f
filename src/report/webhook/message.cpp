#include "report/webhook/message.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "report/case_rows.hpp"
#include "report/failure_groups.hpp"
#include "report/summary.hpp"

namespace proctor {
namespace {

// With these limits, the largest message stays under 20 kB, even if JSON must escape every byte.
constexpr size_t k_message_errors = 5;
constexpr size_t k_tests_per_error = 3;
constexpr size_t k_message_remarks = 6;
constexpr size_t k_name_bytes = 150;
constexpr size_t k_sentence_bytes = 300;
constexpr size_t k_link_bytes = 1000;

constexpr std::string_view k_zero_width_space = "\xE2\x80\x8B";

std::string short_line(std::string_view text, size_t max_bytes) {
  return abridged(without_mentions(printable_line(text)), max_bytes);
}

std::string title_of(const RunEvent& happened) {
  const RunHeader& header = happened.run.header;
  const std::string verdict = replace_all(to_string(happened.verdict()), "_", " ");
  switch (happened.event) {
    case WebhookEvent::run_started:
      return fmt::format("{}: {} started", header.project, lower(run_name(header)));
    case WebhookEvent::stage_finished:
      return fmt::format("{}: {} {}", header.project, happened.run.stages[*happened.stage].header.name,
                         verdict);
    case WebhookEvent::run_refused:
      return header.project + ": the run could not start";
    default:
      return fmt::format("{}: {} {}", header.project, lower(run_name(header)), verdict);
  }
}

std::string origin_of(const RunHeader& header) {
  std::vector<std::string> parts{header.series == header.commit ? "" : header.series,
                                 short_commit(header.commit)};
  for (const auto& [key, value] : header.job.labels) {
    parts.push_back(fmt::format("{}={}", key, value));
  }
  std::erase(parts, "");
  return join(parts, ", ");
}

std::vector<std::string> remarks_on(const RunEvent& happened) {
  const RunRecord& run = happened.run;
  std::vector<std::string> remarks{origin_of(run.header)};
  if (happened.stage) {
    remarks.push_back(run.stages[*happened.stage].reason);
  } else if (happened.event == WebhookEvent::run_refused) {
    for (const std::string_view line : lines(run.end.reason)) {
      remarks.emplace_back(line);
    }
  } else if (happened.event == WebhookEvent::run_finished) {
    std::ranges::move(run_caveats(run), std::back_inserter(remarks));
    std::vector<std::string> unfinished;
    for (const StageRecord& stage : run.stages) {
      if (stage.header.gates && stage.verdict != Verdict::passed && stage.verdict != Verdict::failed) {
        unfinished.push_back(stage.header.name);
      }
    }
    remarks.insert(remarks.begin() + 1, unfinished.empty() ? "" : "No result: " + join_some(unfinished, 4));
  }
  std::erase(remarks, "");
  remarks.resize(std::min(remarks.size(), k_message_remarks));
  for (std::string& remark : remarks) {
    remark = short_line(remark, k_sentence_bytes);
  }
  return remarks;
}

// Shortens the errors and their tests to what a message has room for.
void set_errors(std::vector<ShortMessage::SharedError> errors, ShortMessage& message) {
  if (errors.size() > k_message_errors) {
    message.more_errors = "and " + counted(errors.size() - k_message_errors, "more error");
    errors.resize(k_message_errors);
  }
  for (const auto& [error, tests] : errors) {
    ShortMessage::SharedError shared{short_line(error, k_sentence_bytes)};
    for (size_t i = 0; i < std::min(tests.size(), k_tests_per_error); ++i) {
      shared.tests.push_back(short_line(tests[i], k_name_bytes));
    }
    if (tests.size() > k_tests_per_error) {
      shared.tests.push_back("and " + counted(tests.size() - k_tests_per_error, "more test"));
    }
    message.errors.push_back(std::move(shared));
  }
}

std::vector<ShortMessage::SharedError> errors_of(const RunEvent& happened) {
  std::vector<ShortMessage::SharedError> errors;
  for (FailureGroup& group : failure_groups(happened.run)) {
    std::erase_if(group,
                  [&](const Failure& one) { return happened.stage && one.test.stage != *happened.stage; });
    if (group.empty()) {
      continue;
    }
    errors.push_back({group.front().error});
    for (const Failure& one : group) {
      errors.back().tests.push_back(
          fmt::format("{} in {}", one.id, happened.run.stages[one.test.stage].header.name));
    }
  }
  return errors;
}

std::vector<ShortMessage::SharedError> errors_of(const BranchEvent& happened) {
  std::vector<ShortMessage::SharedError> errors;
  for (const BranchEvent::Failure& failure : happened.failures) {
    const auto known = std::ranges::find(errors, failure.error, &ShortMessage::SharedError::error);
    auto& shared =
        known != errors.end() ? *known : errors.emplace_back(ShortMessage::SharedError{failure.error});
    shared.tests.push_back(fmt::format("{} in {}", failure.test, failure.stage));
  }
  return errors;
}

std::string broken_after_first_byte(std::string text, std::initializer_list<std::string_view> patterns) {
  for (const std::string_view pattern : patterns) {
    if (contains(text, pattern)) {
      text = replace_all(text, pattern,
                         fmt::format("{}{}{}", pattern.front(), k_zero_width_space, pattern.substr(1)));
    }
  }
  return text;
}

}  // namespace

ShortMessage short_message(const RunEvent& happened) {
  const RunRecord& run = happened.run;
  ShortMessage message{.title = short_line(title_of(happened), k_name_bytes),
                       .remarks = remarks_on(happened),
                       .link = run.header.job.url.size() <= k_link_bytes ? run.header.job.url : ""};
  if (happened.stage || happened.event == WebhookEvent::run_finished) {
    message.counts = describe(happened.stage ? totals(run, run.stages[*happened.stage]) : totals(run));
    set_errors(errors_of(happened), message);
  }
  return message;
}

ShortMessage short_message(const BranchEvent& happened) {
  const auto& culprit = happened.culprit;
  const std::string news =
      culprit
          ? fmt::format("{} broke {}", short_commit(culprit->commit), happened.branch)
          : happened.branch + (happened.event == WebhookEvent::branch_green ? " is green again" : " is red");
  std::string remark = fmt::format("Run {}, on {}", happened.run, short_commit(happened.commit));
  if (culprit) {
    remark = culprit->pull == 0
                 ? "No pull request: " + culprit->subject
                 : fmt::format("Pull request {} by {}: {}", culprit->pull, culprit->author, culprit->subject);
  }
  ShortMessage message{
      .title = short_line(happened.project + ": " + news, k_name_bytes),
      .counts = happened.failures.empty() ? "" : counted(happened.failures.size(), "failing test"),
      .remarks = {short_line(remark, k_sentence_bytes)},
      .link = happened.url.size() <= k_link_bytes ? happened.url : ""};
  set_errors(errors_of(happened), message);
  return message;
}

std::string without_mentions(std::string_view text) {
  return broken_after_first_byte(std::string(text), {"@", "<!", "<#", "<at>", "<users/"});
}

std::string without_mention_syntax(std::string_view text) {
  return broken_after_first_byte(std::string(text),
                                 {"<@", "<!channel", "<!here", "<!everyone", "<!group", "<!subteam", "<at>",
                                  "<users/", "@channel", "@here", "@everyone", "@all"});
}

}  // namespace proctor
