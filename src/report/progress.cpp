#include "report/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "report/failures.hpp"
#include "report/plan_text.hpp"

namespace proctor {
namespace {

constexpr size_t k_outcome_width = 9;
constexpr size_t k_max_running_shown = 8;
constexpr size_t k_max_backlog_bytes = size_t{8} << 20U;

std::string output_lines(const OutputSeen& output, const RunRecord& record) {
  const std::string prefix = "[" + abridged(printable_line(record.test(output.test).id), 48) + "] ";
  const std::string text = printable(output.text);
  std::string prefixed;
  for (const std::string_view line : lines(text)) {
    prefixed.append(prefix).append(line).push_back('\n');
  }
  return prefixed;
}

// A closing attempt has a number beyond those of the parts.
bool is_one_of_several(const TestRecord& test, size_t part) {
  return part > 0 && part <= test.parts.size() && test.parts.size() > 1;
}

std::string name_of_part(const TestRecord& test, size_t part) {
  return is_one_of_several(test, part) ? join_some(test.parts[part - 1], 1) : test.id;
}

}  // namespace

std::string fit_test_name(std::string_view stage, std::string_view id, size_t max_bytes) {
  constexpr std::string_view k_cut = "...";
  constexpr size_t k_shortest_stage = 12;
  const std::string name = printable_line(id);
  const size_t separator = name.rfind("::", name.find('['));
  const size_t slash = name.rfind('/', name.find_first_of(" ["));
  const size_t own = separator != std::string::npos ? separator + 2
                     : slash != std::string::npos   ? slash + 1
                                                    : 0;
  const size_t least = std::min(name.size(), name.size() - own + k_cut.size());
  const size_t spare = max_bytes - std::min(max_bytes, least + 2);
  const std::string start =
      spare < std::min(stage.size(), k_shortest_stage) ? "" : abridged(printable_line(stage), spare) + "  ";
  const size_t room = max_bytes - std::min(max_bytes, start.size());
  if (name.size() <= room) {
    return start + name;
  }
  if (least > room) {
    return abridged(name.substr(own), room);
  }
  // The cut is made at a separator, so that it splits no character.
  const size_t from = std::min(own, name.find_first_of("/:", name.size() - (room - k_cut.size())));
  return start + std::string(k_cut) + name.substr(from);
}

std::string Progress::opening_line(const RunRecord& record) {
  for (const StageRecord& stage : record.stages) {
    m_total += stage.tests.size();
  }
  const RunHeader& run = record.header;
  return fmt::format("Run {}: {} in {}, with {}{}\n", run.id, tests_and_suites(m_total, m_suites),
                     counted(record.stages.size(), "stage"),
                     run.executor.remote ? run.executor.title
                     : run.gpus.empty()  ? "no GPU"
                                         : counted(run.gpus.size(), "GPU"),
                     run.gpus_declared ? " (declared)" : "");
}

std::string Progress::result_line(Outcome outcome, Seconds duration, TestRef test, size_t part,
                                  const std::string& remark, const RunRecord& record) const {
  return fmt::format("{} {:>7}  {}  {}{}\n", m_terminal.paint(outcome, k_outcome_width),
                     format_duration(duration),
                     m_terminal.paint(record.stages[test.stage].header.name, Colour::dim),
                     printable_line(name_of_part(record.test(test), part)),
                     remark.empty() ? "" : "  (" + abridged(printable_line(remark), 200) + ")");
}

// A test reports its result only after its last attempt. So when a retry starts, this prints the failure of
// the attempt before it.
std::string Progress::started_lines(const AttemptStarted& started, const RunRecord& record) {
  m_running.emplace(started.test.stage, started.test.test);
  if (is_one_of_several(record.test(started.test), started.part)) {
    return "";
  }
  const auto attempts = record.test(started.test).attempts_at(started.part);
  if (record.is_repeated(record.test(started.test)) || attempts.empty() || started.is_cross_check) {
    return "";
  }
  return result_line(attempts.back().outcome, attempts.back().duration, started.test, 0,
                     attempts.back().reason + "; trying again", record);
}

// A suite may run for hours before its entry has a result.
std::string Progress::part_line(const AttemptFinished& finished, const RunRecord& record) const {
  const Attempt& attempt = finished.attempt;
  return is_one_of_several(record.test(finished.test), attempt.part) && !attempt.set_aside
             ? result_line(attempt.outcome, attempt.duration, finished.test, attempt.part, attempt.reason,
                           record)
             : "";
}

std::string Progress::finished_lines(const TestFinished& finished, const RunRecord& record) {
  ++m_finished;
  ++m_tally[finished.result.outcome];
  m_running.erase({finished.test.stage, finished.test.test});
  const TestRecord& test = record.test(finished.test);
  if (finished.result.outcome == Outcome::not_run && test.attempts.empty()) {
    return "";  // the summary gives the reason once, for the whole stage
  }
  const bool repeated = record.is_repeated(test) && test.attempts.size() > 1;
  std::string remark = repeated ? repeat_tally(test) : finished.result.reason;
  // Every test of a file that cannot be loaded has the same reason.
  if (const Attempt* attempt = test.representative_attempt();
      !repeated && is_failure(finished.result.outcome) && attempt != nullptr && !attempt->ran &&
      !attempt->missing && contains(remark, ": ") && !m_load_errors.insert(remark).second) {
    remark = remark.substr(0, remark.find(": ")) + ", as above";
  }
  return result_line(finished.result.outcome, test.duration(), finished.test, 0, remark, record);
}

std::string Progress::output_if_room(const OutputSeen& output, const RunRecord& record) {
  // Once output is left out, it stays so until the reader has caught up, so that there are few gaps.
  if (m_stream.backlog() + m_pending.size() >
      (m_left_out > 0 ? k_max_backlog_bytes / 2 : k_max_backlog_bytes)) {
    m_left_out += static_cast<size_t>(std::ranges::count(output.text, '\n'));
    return "";
  }
  return take_gap_note() + output_lines(output, record);
}

std::string Progress::take_gap_note() {
  return m_left_out == 0
             ? ""
             : fmt::format(
                   "{}left out {} of the tests' output, which came faster than it was read; the logs have "
                   "it\n",
                   m_terminal.paint("note: ", Colour::yellow), counted(std::exchange(m_left_out, 0), "line"));
}

void Progress::flush(const std::function<bool()>& give_up) {
  m_pending += take_gap_note();
  show("");
  m_stream.flush(give_up);
}

void Progress::on_event(const Event& event, const RunRecord& record) {
  const size_t held = m_pending.size();
  m_pending +=
      std::visit(Overloaded{
                     [&](const RunStarted&) { return opening_line(record); },
                     [&](const AttemptStarted& started) { return started_lines(started, record); },
                     [&](const AttemptFinished& finished) { return part_line(finished, record); },
                     [&](const OutputSeen& output) { return output_if_room(output, record); },
                     [&](const TestFinished& finished) { return finished_lines(finished, record); },
                     [&](const Notice& notice) {
                       return m_terminal.paint("note: ", Colour::yellow) + printable_line(notice.text) + "\n";
                     },
                     [](const auto&) { return std::string(); },
                 },
                 event);
  // A terminal is redrawn on ticks only, so that quick tests do not make it flicker. The lines of
  // parts wait for a tick elsewhere too, because there may be thousands in a second.
  const bool is_urgent = m_pending.size() > held && !std::holds_alternative<AttemptFinished>(event);
  if ((!m_terminal.interactive && is_urgent) || std::holds_alternative<RunFinished>(event)) {
    show("");
  }
}

void Progress::on_resume(const RunRecord& record) {
  m_started -= wall_now() - record.header.started;
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      if (test.finished) {
        ++m_finished;
        ++m_tally[test.result.outcome];
      }
    }
  }
  m_pending += opening_line(record) + fmt::format("Resuming after {}\n", counted(m_finished, "result"));
  show("");
}

void Progress::on_tick(const RunRecord& record) {
  if (m_terminal.interactive) {
    m_terminal = Terminal::of(m_fd);
  }
  show(m_terminal.interactive ? footer(record) : "");
}

// Lines are shortened to the terminal's width. If one wrapped, the next redraw would not erase all of it.
std::string Progress::footer(const RunRecord& record) const {
  const Seconds now = steady_now() - m_started;
  const auto fit = [&](const std::string& line) {
    return abridged(printable_line(line), m_terminal.columns - 1);
  };
  const auto whole = [](Seconds time) {
    return format_duration(std::chrono::floor<std::chrono::seconds>(time));
  };
  std::string text = m_terminal.paint(fit(fmt::format("[{}/{}] {}{}{}", m_finished, m_total, whole(now),
                                                      m_tally.empty() ? "" : "  ",
                                                      m_tally.empty() ? "" : describe(m_tally))),
                                      Colour::bold) +
                     "\n";
  size_t room = std::min(k_max_running_shown, m_terminal.rows / 2);
  for (const auto& [stage, index] : m_running) {
    for (const AttemptStarted& attempt : record.test({stage, index}).running) {
      if (room == 0) {
        return text;
      }
      --room;
      const std::string start = fmt::format("{:<{}} {:>7}  ", "running", k_outcome_width,
                                            whole(std::max(now - attempt.started, Seconds(0))));
      const size_t width = m_terminal.columns - 1;
      text += fit(start + fit_test_name(record.stages[stage].header.name,
                                        name_of_part(record.test({stage, index}), attempt.part),
                                        width - std::min(width, start.size()))) +
              "\n";
    }
  }
  return text;
}

void Progress::show(const std::string& footer) {
  // A footer would be out of date by the time that a reader who is behind sees it.
  if (m_pending.empty() && (footer == m_footer || (m_stream.backlog() > 0 && !footer.empty()))) {
    m_stream.write("");
    return;
  }
  const auto height = std::ranges::count(m_footer, '\n');
  m_stream.write((height > 0 ? fmt::format("\r\x1B[{}A\x1B[J", height) : "") + m_pending + footer);
  m_pending.clear();
  m_footer = footer;
}

}  // namespace proctor
