#include <fmt/core.h>
#include <unistd.h>

#include "app/past_runs.hpp"
#include "cli/run_reports.hpp"
#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::string heading(const RunHeader& run) {
  return fmt::format("Run {} started {}{}{}\n\n", run.id, format_local(run.started),
                     run.commit.empty() ? "" : " on commit " + short_commit(run.commit),
                     run.dirty ? " with uncommitted changes" : "");
}

class ShowCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    std::vector<Option> options{text_option("RUN", "[RUN]", "A run's number, or 'last' (the default)", m_run),
                                switch_option("-v,--verbose", "Show every test", m_verbose)};
    m_reports.add_options(options);
    return {"show", "Show a stored run, or send its result again", options};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    m_reports.check(diagnostics);
    const WebhookPolicy policy = m_reports.has_webhook()
                                     ? load_config(invocation.project, diagnostics).operation.webhook
                                     : WebhookPolicy{};
    const auto record = find_run(invocation.project, m_run.value_or("last"));
    if (!record) {
      diagnostics.error({}, record.error().message);
    } else if (m_reports.has_webhook() && record->end.verdict == Verdict::running) {
      diagnostics.error(
          {}, fmt::format("--webhook: run {} is still going, and has no result to send", record->header.id));
    }
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    if (Webhook* webhook = m_reports.start_webhook(policy)) {
      webhook->send_result(*record);
    }
    if (!m_reports.json()) {
      print_data(heading(record->header) +
                 format_summary(*record, {Terminal::of(STDOUT_FILENO), invocation.words(), m_verbose}));
    }
    if (!m_reports.deliver(*record, invocation)) {
      return ExitCode::incomplete;
    }
    print_note(m_reports.has_webhook() ? "The webhook has the result.\n" : "");
    return ExitCode::ok;
  }

 private:
  std::optional<std::string> m_run;
  bool m_verbose = false;
  RunReports m_reports;
};

}  // namespace

std::unique_ptr<Subcommand> make_show_command() {
  return std::make_unique<ShowCommand>();
}

}  // namespace proctor
