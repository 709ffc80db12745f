#include "report/webhook/formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json.hpp"
#include "base/text.hpp"
#include "report/json_report.hpp"
#include "report/webhook/body_template.hpp"
#include "report/webhook/short_body.hpp"

namespace proctor {
namespace {

// Slack refuses a section of more than 3,000 characters, and was seen to refuse blocks that add up to about
// 13,000. A message has at most seven sections.
constexpr size_t k_slack_section_bytes = 1600;
constexpr size_t k_status_description_bytes = 140;

std::vector<WebhookEvent> default_events(WebhookFormat format) {
  using enum WebhookEvent;
  switch (format) {
    case WebhookFormat::proctor:
      return {run_started, stage_finished, run_finished, branch_red, branch_culprit, branch_green};
    case WebhookFormat::slack:
    case WebhookFormat::teams:
      return {run_finished, run_refused, branch_red, branch_culprit, branch_green};
    case WebhookFormat::github_status:
      return {run_started, run_finished};
    case WebhookFormat::from_template:
      break;
  }
  return {run_finished};
}

bool asks_for(const WebhookConfig& webhook, WebhookEvent event) {
  return std::ranges::count(webhook.events.empty() ? default_events(webhook.format) : webhook.events, event) >
         0;
}

// Slack's mentions and links are written in angle brackets, and it decodes only these three entities.
std::string slack_escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

// The text is shortened before it is escaped, so that no entity is cut.
std::string slack_text(std::string_view text) {
  std::string escaped = slack_escaped(text);
  for (size_t room = text.size(); escaped.size() > k_slack_section_bytes;) {
    room -= room / 4;
    escaped = slack_escaped(abridged(text, room));
  }
  return escaped;
}

// `verbatim` stops Slack from turning plain words into mentions and links.
Json slack_section(const std::string& markup) {
  return {{"type", "section"}, {"text", {{"type", "mrkdwn"}, {"text", markup}, {"verbatim", true}}}};
}

Json slack_body(const ShortMessage& message) {
  std::vector<std::string> summary = message.remarks;
  summary.insert(summary.begin(), message.counts);
  std::erase(summary, "");
  Json blocks = Json::array();
  blocks.push_back(
      slack_section(fmt::format("*{}*\n{}", slack_text(message.title), slack_text(join(summary, "\n")))));
  for (const auto& [error, tests] : message.errors) {
    const std::string text = replace_all(error + "\n  " + join(tests, "\n  "), "`", "'");
    blocks.push_back(slack_section("```" + slack_text(text) + "```"));
  }
  const std::string link = replace_all(slack_escaped(message.link), "|", "%7C");
  const bool has_link = !link.empty() && link.size() <= k_slack_section_bytes;
  const std::string ending(trim(message.more_errors + (has_link ? "\n<" + link + "|Open the run>" : "")));
  if (!ending.empty()) {
    blocks.push_back(slack_section(ending));
  }
  // Notifications show only `text`.
  return {{"text", slack_text(message.title + (message.counts.empty() ? "" : ": " + message.counts))},
          {"blocks", std::move(blocks)},
          {"unfurl_links", false}};
}

// Unlike a TextBlock, a TextRun is not read as Markdown.
Json card_line(const std::string& text, const Json& style = Json::object()) {
  Json run{{"type", "TextRun"}, {"text", text}};
  run.update(style);
  return {{"type", "RichTextBlock"}, {"inlines", Json::array({std::move(run)})}};
}

Json teams_body(const ShortMessage& message, Verdict verdict) {
  const char* colour = verdict == Verdict::passed    ? "good"
                       : verdict == Verdict::running ? "default"
                                                     : "attention";
  Json body = Json::array();
  body.push_back(card_line(message.title, {{"weight", "bolder"}, {"size", "medium"}, {"color", colour}}));
  const auto add_detail = [&](const std::string& text, const Json& style) {
    if (!text.empty()) {
      body.push_back(card_line(text, style));
      body.back()["spacing"] = "none";
    }
  };
  add_detail(message.counts, Json::object());
  for (const std::string& remark : message.remarks) {
    add_detail(remark, {{"isSubtle", true}});
  }
  for (const auto& [error, tests] : message.errors) {
    body.push_back(card_line(error.empty() ? "failed" : error, {{"weight", "bolder"}}));
    for (const std::string& test : tests) {
      add_detail(test, {{"fontType", "monospace"}});
    }
  }
  add_detail(message.more_errors, {{"isSubtle", true}});
  Json card{{"$schema", "http://adaptivecards.io/schemas/adaptive-card.json"},
            {"type", "AdaptiveCard"},
            {"version", "1.2"},
            {"body", std::move(body)}};
  if (!message.link.empty()) {
    card["actions"].push_back({{"type", "Action.OpenUrl"}, {"title", "Open the run"}, {"url", message.link}});
  }
  Json attachment{{"contentType", "application/vnd.microsoft.card.adaptive"},
                  {"contentUrl", nullptr},
                  {"content", std::move(card)}};
  return {{"type", "message"}, {"attachments", Json::array({std::move(attachment)})}};
}

const char* status_state(Verdict verdict) {
  if (verdict == Verdict::passed || verdict == Verdict::failed) {
    return verdict == Verdict::passed ? "success" : "failure";
  }
  return verdict == Verdict::running ? "pending" : "error";
}

constexpr std::array<std::string_view, 6> k_flags_that_alter_stages{
    "--test", "--exclude-test", "-- ARGS", "--any-gpu", "--ignore-waivers", "--list"};

// A stage or a partial run has a status of its own, so that its pass cannot stand for that of a full run.
std::string status_context(const WebhookConfig& webhook, const RunEvent& happened) {
  const RunRecord& run = happened.run;
  const auto has_flag = [&](std::string_view flag) {
    return std::ranges::count(run.header.partial_flags, flag) > 0;
  };
  const std::string partial = webhook.context + (has_flag("--any-gpu") ? "/any-gpu" : "/partial");
  if (happened.stage) {
    const bool is_altered = std::ranges::any_of(k_flags_that_alter_stages, has_flag);
    return (is_altered ? partial : webhook.context) + "/stage/" + run.stages[*happened.stage].header.name;
  }
  if (run.full()) {
    return webhook.context;
  }
  const auto asked_for = [](const StageRecord& stage) { return !stage.header.only_needed; };
  return partial + (std::ranges::count_if(run.stages, asked_for) == 1
                        ? "/" + std::ranges::find_if(run.stages, asked_for)->header.name
                        : "");
}

std::string describe_run(const RunEvent& happened, const ShortMessage& message) {
  return happened.event == WebhookEvent::run_refused ? "The run could not start"
         : message.counts.empty()                    ? "The run has started"
                                  : fmt::format("{}: {}", to_string(happened.verdict()), message.counts);
}

std::string describe_branch(const BranchEvent& happened, const ShortMessage& message) {
  return happened.event == WebhookEvent::branch_green
             ? "The branch is green again"
             : (happened.culprit ? "This commit broke the branch: " : "The branch is red: ") + message.counts;
}

// The description must hold only Proctor's own words, because GitHub refuses characters of four bytes.
Json status_body(Verdict verdict, const std::string& description, const std::string& context,
                 const ShortMessage& message) {
  Json body{{"state", status_state(verdict)},
            {"description", abridged(description, k_status_description_bytes)},
            {"context", context}};
  if (!message.link.empty()) {
    body["target_url"] = message.link;
  }
  return body;
}

Json status_body(const WebhookConfig& webhook, const RunEvent& happened, const ShortMessage& message) {
  return status_body(happened.verdict(), describe_run(happened, message), status_context(webhook, happened),
                     message);
}

}  // namespace

bool is_wanted(const WebhookConfig& webhook, const RunEvent& happened) {
  const Verdict verdict = happened.verdict();
  const bool is_gate = !happened.stage || happened.run.stages[*happened.stage].header.gates;
  const bool fell_short =
      is_gate && verdict != Verdict::passed && verdict != Verdict::running && verdict != Verdict::superseded;
  return asks_for(webhook, happened.event) && (fell_short || !webhook.only_failures);
}

bool is_wanted(const WebhookConfig& webhook, const BranchEvent& happened) {
  return asks_for(webhook, happened.event) &&
         (happened.event != WebhookEvent::branch_green || !webhook.only_failures);
}

std::string webhook_body(const WebhookConfig& webhook, const BranchEvent& happened) {
  const Verdict verdict = happened.event == WebhookEvent::branch_green ? Verdict::passed : Verdict::failed;
  const ShortMessage message = short_message(happened);
  switch (webhook.format) {
    case WebhookFormat::slack:
      return dump(slack_body(message));
    case WebhookFormat::teams:
      return dump(teams_body(message, verdict));
    case WebhookFormat::github_status:
      return dump(status_body(verdict, describe_branch(happened, message),
                              webhook.context + (happened.culprit ? "/culprit" : "/branch"), message));
    case WebhookFormat::from_template:
      return fill_body_template(webhook.template_text, branch_event_json(happened), message);
    case WebhookFormat::proctor:
      break;
  }
  return branch_event_json(happened);
}

std::string webhook_body(const WebhookConfig& webhook, const RunEvent& happened) {
  switch (webhook.format) {
    case WebhookFormat::slack:
      return dump(slack_body(short_message(happened)));
    case WebhookFormat::teams:
      return dump(teams_body(short_message(happened), happened.verdict()));
    case WebhookFormat::github_status:
      return dump(status_body(webhook, happened, short_message(happened)));
    case WebhookFormat::proctor:
    case WebhookFormat::from_template:
      break;
  }
  const std::string json =
      webhook_json(happened.run, to_string(happened.event), happened.sequence, happened.stage);
  const auto body_from = [&](const std::string& values) {
    return webhook.format == WebhookFormat::proctor
               ? values
               : fill_body_template(webhook.template_text, values, short_message(happened));
  };
  // A body that must be shortened anyway becomes small enough for most receivers. A template may repeat
  // values.
  std::string body = body_from(json);
  for (const size_t max_bytes : {k_shortened_body_bytes, size_t{0}}) {
    if (body.size() > k_max_body_bytes) {
      body = body_from(shortened_body(json, max_bytes));
    }
  }
  return body;
}

}  // namespace proctor
