#pragma once

#include <functional>
#include <set>
#include <string>

#include "report/output_stream.hpp"
#include "report/terminal.hpp"

namespace proctor {

// Returns "STAGE  ID" in at most `max_bytes`. The stage and the file give way before the test's own name
// does.
std::string fit_test_name(std::string_view stage, std::string_view id, size_t max_bytes);

// Prints a line for each result as it arrives, and for each part of a split entry. On a terminal, a footer
// below these lines shows the counts and the running tests. It never waits for its reader, who could
// otherwise hold up the tests.
class Progress final : public Listener {
 public:
  // `suites` is how many of the run's entries are suites.
  explicit Progress(int fd, size_t suites = 0) : m_fd(fd), m_terminal(Terminal::of(fd)), m_suites(suites) {}

  void on_event(const Event& event, const RunRecord& record) override;
  void on_resume(const RunRecord& record) override;
  void on_tick(const RunRecord& record) override;
  // Waits until the reader has taken all lines. See OutputStream::flush.
  void flush(const std::function<bool()>& give_up);

 private:
  std::string opening_line(const RunRecord& record);
  std::string result_line(Outcome outcome, Seconds duration, TestRef test, size_t part,
                          const std::string& remark, const RunRecord& record) const;
  std::string started_lines(const AttemptStarted& started, const RunRecord& record);
  std::string part_line(const AttemptFinished& finished, const RunRecord& record) const;
  std::string finished_lines(const TestFinished& finished, const RunRecord& record);
  std::string output_if_room(const OutputSeen& output, const RunRecord& record);
  std::string take_gap_note();
  std::string footer(const RunRecord& record) const;
  void show(const std::string& footer);

  int m_fd;
  OutputStream m_stream{m_fd};
  size_t m_left_out = 0;  // lines of output, since the last that was shown
  Terminal m_terminal;
  size_t m_suites;
  Seconds m_started = steady_now();
  size_t m_total = 0;
  size_t m_finished = 0;
  Tally m_tally;
  std::set<std::pair<size_t, size_t>> m_running;
  std::set<std::string> m_load_errors;  // that have been shown
  std::string m_pending;
  std::string m_footer;
};

}  // namespace proctor
