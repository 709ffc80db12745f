#include "cli/run_reports.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "app/interrupts.hpp"
#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "report/html_report.hpp"
#include "report/json_report.hpp"
#include "report/junit.hpp"

namespace proctor {
namespace {

std::string secret() {
  return environment_value(k_webhook_secret_variable).value_or("");
}

std::string resolved(const std::string& path) {
  std::error_code error;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error).string();
}

}  // namespace

void RunReports::add_options(std::vector<Option>& options) {
  options.push_back(text_option("--junit", "FILE", "Write a JUnit report", m_junit));
  options.push_back(text_option("--html", "FILE", "Write the report as one self-contained page", m_html));
  options.push_back(
      text_option("--webhook", "URL", "Post the results, signed with PROCTOR_WEBHOOK_SECRET", m_url));
  options.push_back(json_option(m_json));
}

void RunReports::check(Diagnostics& diagnostics) const {
  for (const auto& [flag, path] : {std::pair{"--junit", m_junit}, {"--html", m_html}}) {
    if (const auto writable = path ? check_writable(*path) : Result<>{}; !writable) {
      diagnostics.error({}, fmt::format("{}: {}", flag, writable.error().message));
    }
  }
  if (m_junit && m_html && resolved(*m_junit) == resolved(*m_html)) {
    diagnostics.error({}, "--junit and --html name the same file");
  }
  if (const auto valid = m_url ? check_http_url(*m_url) : Result<>{}; !valid) {
    diagnostics.error({}, "--webhook: " + valid.error().message);
  } else if (m_url && secret().empty()) {
    diagnostics.warning({}, fmt::format("{} is not set, so the webhook's deliveries are not signed",
                                        k_webhook_secret_variable));
  }
}

std::vector<std::string> RunReports::files() const {
  std::vector<std::string> paths;
  // Standard output and error may be redirected into the project too.
  for (const std::string& path : {m_junit.value_or(""), m_html.value_or(""), std::string("/proc/self/fd/1"),
                                  std::string("/proc/self/fd/2")}) {
    if (!path.empty()) {
      paths.push_back(resolved(path));
    }
  }
  std::erase(paths, "");
  return paths;
}

Webhook* RunReports::start_webhook(const WebhookPolicy& policy) {
  if (m_url) {
    m_webhook = std::make_unique<Webhook>(*m_url, secret(), policy);
  }
  return m_webhook.get();
}

bool RunReports::deliver(const RunRecord& run, const Invocation& invocation) {
  const auto complain = [&](const Error& error, const char* flag) {
    print_error(fmt::format("{}; the result is stored, and this tries again: {} show {} {}", error.message,
                            quote_words(invocation.words()), run.header.id, flag));
  };
  const int interrupts = interrupt_count();
  const auto written = m_junit ? write_file_atomically(*m_junit, junit_xml(run)) : Result<>{};
  if (!written) {
    complain(written.error(), "--junit FILE");
  }
  const auto drawn = m_html ? write_file_atomically(*m_html, run_html(run)) : Result<>{};
  if (!drawn) {
    complain(drawn.error(), "--html FILE");
  }
  if (m_json) {
    print_data(run_json(run));
  }
  const Seconds explain_at = steady_now() + Seconds(3);
  bool explained = false;
  const auto give_up = [&] {
    if (steady_now() > explain_at && !std::exchange(explained, true)) {
      print_note("Waiting for the webhook; Ctrl-C gives up.\n");
    }
    return interrupt_count() > interrupts;
  };
  const auto lost = m_webhook ? m_webhook->finish(give_up) : size_t{0};
  if (!lost) {
    complain(lost.error(), "--webhook URL");
  } else if (*lost > 0) {
    print_warning(
        fmt::format("the webhook got the result, but missed {} before it", counted(*lost, "event")));
  }
  return written && drawn && lost;
}

}  // namespace proctor
