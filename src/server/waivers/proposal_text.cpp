#include "server/waivers/proposal_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "report/markdown_text.hpp"
#include "report/terminal.hpp"
#include "server/queue/run_comment.hpp"

namespace proctor {
namespace {

// A description has at most four parts of this size, and GitHub allows it 65,536 characters.
constexpr size_t k_proposal_part_bytes = 12'000;
constexpr size_t k_longest_title_name = 120;
constexpr size_t k_longest_branch_word = 40;
constexpr size_t k_branch_digest_length = 10;

std::vector<std::string> edited_tests(const WaiverRequest& request, const EditSummary& edit) {
  std::set<std::string> tests;
  std::ranges::transform(request.adds() ? edit.added : edit.removed, std::inserter(tests, tests.end()),
                         &Waiver::test);
  return {tests.begin(), tests.end()};
}

// Returns the end of the name, which says most, with a dash for all that is neither a letter nor a digit.
std::string branch_word(std::string_view name) {
  std::string word;
  for (const char c : name.substr(name.size() - std::min(name.size(), k_longest_branch_word))) {
    if (is_alphanumeric(c) || (!word.empty() && !word.ends_with('-'))) {
      word += is_alphanumeric(c) ? lower(c) : '-';
    }
  }
  return word.empty() || word.ends_with('-') ? word : word + "-";
}

std::string title_name(std::string_view test) {
  std::string name = abridged(test, k_longest_title_name);
  std::ranges::replace_if(
      name,
      [](char c) {
        return !is_alphanumeric(c) && !contains(" _-./:[]=,+*", {&c, 1});
      },
      '_');
  return name;
}

std::string describe_origin(const ServerConfig& config, const WaiverRequest& request) {
  if (request.is_command()) {
    return fmt::format("{} asked for this in #{}.\n\n", inline_code(request.user), request.thread.pull);
  }
  const std::string tested =
      fmt::format("{} at {}", inline_code(request.branch), short_commit(request.commit));
  if (request.kind == WaiverRequestKind::remove_verified) {
    return fmt::format(
        "The waived tests were repeated in {}, on {}. The tests of these waivers passed every "
        "time. The next verification updates this pull request.\n\n",
        link_to_run(config, request.run), tested);
  }
  const bool is_one_test = std::set(request.tests.begin(), request.tests.end()).size() == 1;
  return fmt::format(
      "{} in {}, on {}{}{}. The waiver's owner is {}, and it expires after {}.\n\n",
      is_one_test ? "This failed" : "These failed with the same error", link_to_run(config, request.run),
      tested,
      is_one_test ? ", and again when it was repeated"
                  : ". Only one of them was repeated, and it failed again",
      request.thread.pull == 0 ? "" : fmt::format(". Its failure began with #{}", request.thread.pull),
      inline_code(request.owner), request.expires);
}

std::string describe_failures(const ServerConfig& config, const WaiverRequest& request,
                              const EditSummary& edit) {
  std::vector<std::string> items;
  items.reserve(edit.failures.size());
  for (const auto& [failure, run, pull] : edit.failures) {
    items.push_back(fmt::format("{} in {}, {} of {}: {}", inline_code(failure.test),
                                inline_code(failure.stage), link_to_run(config, run),
                                pull == 0 ? inline_code(request.branch) : fmt::format("#{}", pull),
                                inline_code(failure.error.substr(0, failure.error.find('\n')))));
  }
  const bool is_only_in_pull =
      !items.empty() && std::ranges::count(edit.failures, 0, &CurrentFailure::pull) == 0;
  return titled_list("Failures", items, k_proposal_part_bytes) +
         (is_only_in_pull
              ? fmt::format("**No failure is known on {} itself,** so the cause may lie in #{}.\n\n",
                            inline_code(request.branch), request.thread.pull)
              : "");
}

std::string describe_tallies(const WaiverRequest& request, const EditSummary& edit) {
  std::vector<std::string> items;
  for (const Waiver& waiver : edit.removed) {
    if (const auto passed = std::ranges::find(request.passed, waiver.line, &PassedWaiver::line);
        passed != request.passed.end()) {
      items.push_back(fmt::format("{}: {}", inline_code(waiver.name()), inline_codes(passed->tallies, 8)));
    }
  }
  return titled_list("Tallies", items, k_proposal_part_bytes);
}

std::string describe_effects(const EditSummary& edit) {
  std::vector<std::string> items;
  items.reserve(edit.changes.size());
  for (const TestChange& change : edit.changes) {
    items.push_back(fmt::format("{} {} in {}", inline_code(change.test),
                                change.after ? "is waived" : "runs again",
                                inline_codes(change.stages_with_devices, 8)));
  }
  return titled_list("Effects", items, k_proposal_part_bytes);
}

}  // namespace

std::string proposal_branch(const WaiverRequest& request, const EditSummary& edit) {
  const auto named = [&](std::string_view kind, std::string_view subject, const std::string& identity) {
    return fmt::format("{}{}-{}{}", k_bot_branch_prefix, kind, branch_word(subject),
                       sha256(request.branch + "\n" + identity).substr(0, k_branch_digest_length));
  };
  if (request.kind == WaiverRequestKind::remove_verified) {
    return named("verified", request.branch, "");
  }
  const auto tests = edited_tests(request, edit);
  const std::string first = tests.empty() ? "" : tests.front();
  // A later request to waive adds its hardware to the open pull request. One to unwaive cannot.
  return request.adds() ? named("add", first, join(tests, "\n"))
                        : named("remove", first, join(tests, "\n") + "\n" + lower(join(request.scopes, ",")));
}

std::string proposal_title(const WaiverRequest& request, const EditSummary& edit) {
  if (request.kind == WaiverRequestKind::remove_verified) {
    return fmt::format("Remove {} whose tests pass", counted(edit.removed.size(), "waiver"));
  }
  const auto tests = edited_tests(request, edit);
  return fmt::format("{} {}", request.adds() ? "Waive" : "Unwaive",
                     tests.size() == 1 ? title_name(tests.front()) : counted(tests.size(), "test"));
}

std::string proposal_description(const ServerConfig& config, const WaiverRequest& request,
                                 const EditSummary& edit) {
  return describe_origin(config, request) + describe_lines(edit) +
         (request.adds() ? describe_failures(config, request, edit) : describe_tallies(request, edit)) +
         describe_effects(edit) + describe_diagnostics(edit.warnings) +
         "If you push to this branch, the bot leaves it alone from then on.\n";
}

std::string link_to(const PullRequest& pull) {
  return pull.url.empty() ? fmt::format("#{}", pull.number) : fmt::format("[#{}]({})", pull.number, pull.url);
}

std::string link_to_run(const ServerConfig& config, RunId run) {
  const std::string url = config.run_url(run);
  return url.empty() ? fmt::format("run {}", run) : fmt::format("[run {}]({})", run, url);
}

std::string describe_lines(const EditSummary& edit) {
  std::string diff;
  for (const Waiver& waiver : edit.removed) {
    diff += "-" + waiver.line + "\n";
  }
  for (const Waiver& waiver : edit.added) {
    diff += "+" + waiver.line + "\n";
  }
  return code_block(diff, k_proposal_part_bytes, "diff");
}

}  // namespace proctor
