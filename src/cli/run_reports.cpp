#include "cli/run_reports.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/files.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "process/interrupts.hpp"
#include "report/html/run_report.hpp"
#include "report/json_report.hpp"
#include "report/junit.hpp"
#include "report/markdown_report.hpp"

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

std::vector<RunReports::FileReport> RunReports::file_reports() {
  return {{"--junit", "Write a JUnit report",
           [](const std::string& path, const RunRecord& run) {
             return write_file_atomically(path, junit_xml(run));
           }},
          {"--html", "Write the report as one self-contained page",
           [](const std::string& path, const RunRecord& run) {
             return write_file_atomically(path, run_html(run));
           }},
          {"--summary", "Append a summary in Markdown, as for a CI job's page",
           [](const std::string& path, const RunRecord& run) {
             return append_to_file(path, markdown_summary(run));
           }}};
}

void RunReports::add_options(std::vector<Option>& options) {
  for (FileReport& report : m_files) {
    options.push_back(text_option(report.flag, "FILE", report.help, report.path));
  }
  options.push_back(
      text_option("--webhook", "URL", "Post the results, signed with PROCTOR_WEBHOOK_SECRET", m_url));
  options.push_back(json_option(m_json));
}

void RunReports::check(Diagnostics& diagnostics) const {
  std::map<std::string, const char*> flags_by_file;
  for (const FileReport& report : m_files) {
    if (!report.path) {
      continue;
    }
    if (const auto writable = check_writable(*report.path); !writable) {
      diagnostics.error({}, fmt::format("{}: {}", report.flag, writable.error().message));
    } else if (const auto [other, fresh] = flags_by_file.emplace(resolved(*report.path), report.flag);
               !fresh) {
      diagnostics.error({}, fmt::format("{} and {} name the same file", other->second, report.flag));
    }
  }
  if (const auto valid = m_url ? check_http_url(*m_url) : Result<>{}; !valid) {
    diagnostics.error({}, "--webhook: " + valid.error().message);
  } else if (m_url && secret().empty()) {
    diagnostics.warning({}, fmt::format("{} is not set, so the webhook's deliveries are not signed",
                                        k_webhook_secret_variable));
  }
}

std::vector<std::string> RunReports::files() const {
  // Standard output and error may be redirected into the project too.
  std::vector<std::string> paths{resolved("/proc/self/fd/1"), resolved("/proc/self/fd/2")};
  for (const FileReport& report : m_files) {
    paths.push_back(report.path ? resolved(*report.path) : "");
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

bool RunReports::deliver(const RunRecord& run, const Invocation& invocation, bool is_stored) {
  const auto complain = [&](const Error& error, const std::string& flag) {
    print_error(!is_stored
                    ? error.message
                    : fmt::format("{}; the result is stored, and this tries again: {} show {} {}",
                                  error.message, quote_words(invocation.words()), run.header.id, flag));
  };
  const int interrupts = interrupt_count();
  bool all_written = true;
  for (const FileReport& report : m_files) {
    if (const auto written = report.path ? report.write(*report.path, run) : Result<>{}; !written) {
      complain(written.error(), fmt::format("{} FILE", report.flag));
      all_written = false;
    }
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
  return all_written && lost;
}

}  // namespace proctor
