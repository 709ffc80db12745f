#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/html/sections.hpp"
#include "report/html/text_views.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_running_cards = 32;
constexpr size_t k_running_tail_lines = 40;
constexpr size_t k_longest_tail_line = 1000;

Json running_tail(const std::string& output) {
  const auto all = styled_lines(output);
  Json shown = Json::array();
  for (size_t i = all.size() - std::min(all.size(), k_running_tail_lines); i < all.size(); ++i) {
    // The cut is at a space, so that it leaves no part of a private folder's name.
    const std::string text = all[i].text();
    const size_t cut = text.size() > k_longest_tail_line ? text.rfind(' ', k_longest_tail_line) + 1 : 0;
    shown.push_back(log_line_view(
        text.size() > k_longest_tail_line ? StyledLine{.pieces = {{text.substr(0, cut) + "..."}}} : all[i]));
  }
  return shown;
}

std::string running_details(const RunRecord& run, const AttemptStarted& attempt) {
  const TestRecord& test = run.test(attempt.test);
  std::vector<std::string> details{run.stages[attempt.test.stage].header.name, attempt.place,
                                   gpus_text(attempt.gpus)};
  if (attempt.part > 0 && attempt.part <= test.parts.size()) {
    details.push_back(fmt::format("part {} of {}", attempt.part, test.parts.size()));
  }
  if (const size_t earlier = test.attempts_at(attempt.part).size(); earlier > 0) {
    details.push_back(fmt::format("attempt {}", earlier + 1));
  }
  std::erase(details, "");
  return join(details, " · ");
}

}  // namespace

Json elapsed_view(Seconds time) {
  const Seconds whole = std::chrono::floor<std::chrono::seconds>(std::max(time, Seconds(0)));
  return {{"seconds", std::llround(whole.count())}, {"text", format_duration(whole)}};
}

Json running_view(const RunRecord& run, Seconds elapsed, const RunPageOptions& options) {
  std::vector<const AttemptStarted*> running;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const AttemptStarted& attempt : test.running) {
        running.push_back(&attempt);
      }
    }
  }
  if (running.empty() || run.end.verdict != Verdict::running) {
    return nullptr;
  }
  std::ranges::stable_sort(running, {}, &AttemptStarted::started);
  const size_t shown = std::min(running.size(), k_most_running_cards);
  Json cards = Json::array();
  for (size_t i = 0; i < shown; ++i) {
    const AttemptStarted& attempt = *running[i];
    const std::string output = options.log_tail ? options.log_tail(attempt.log) : "";
    cards.push_back({{"key", fmt::format("{}-{}", page_key(attempt.test), attempt.number)},
                     {"id", run.test(attempt.test).id},
                     {"details", running_details(run, attempt)},
                     {"elapsed", options.now ? elapsed_view(elapsed - attempt.started) : Json()},
                     {"href", log_link(options.links, attempt.log)},
                     {"has_tail", static_cast<bool>(options.log_tail)},
                     {"lines", running_tail(output)}});
  }
  return {{"count", with_commas(running.size())},
          {"more", running.size() > shown ? with_commas(running.size() - shown) : ""},
          {"cards", std::move(cards)}};
}

}  // namespace proctor
