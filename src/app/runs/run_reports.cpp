#include "app/runs/run_reports.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "process/interrupts.hpp"
#include "report/html/run_report.hpp"
#include "report/junit.hpp"
#include "report/markdown_report.hpp"
#include "report/output_stream.hpp"

namespace proctor {
namespace {

struct ReportFile {
  const char* flag;
  std::optional<std::string> path;
  std::string (*render)(const std::string& path, const RunRecord& run);
  Result<> (*write_to_file)(const std::string& path, std::string_view report);
};

constexpr std::string_view k_summary_without_result =
    "### The latest run has no result\n\nSee its output. What stands above is about earlier runs.\n\n";

bool is_report_file(const std::string& path) {
  std::error_code error;
  return path != "/dev/stdout" && path != "/dev/stderr" && std::filesystem::is_regular_file(path, error);
}

bool is_withdrawn_summary(const std::string& path) {
  return is_report_file(path) &&
         read_file_tail(path, k_summary_without_result.size()).value_or("") == k_summary_without_result;
}

Result<> write_summary(const std::string& path, std::string_view summary) {
  if (std::error_code ignored; is_withdrawn_summary(path)) {
    std::filesystem::resize_file(
        path, std::filesystem::file_size(path, ignored) - k_summary_without_result.size(), ignored);
  }
  return append_to_file(path, summary);
}

// A summary is appended to a file that other steps write too, so an old one cannot be taken away.
void withdraw_summary(const std::string& path) {
  if (is_report_file(path) && !is_withdrawn_summary(path) &&
      contains(read_file_tail(path, size_t{4} << 20U).value_or(""), "### Run ")) {
    (void)append_to_file(path, k_summary_without_result);
  }
}

// A blocking `open` or `write` would wait for the pipe's reader for ever, even after a signal.
Result<> write_to_pipe(const std::string& path, std::string_view report) {
  constexpr Seconds k_longest_wait{10};
  constexpr Seconds k_pause{0.02};
  const auto refuse = [&](const std::string& cause) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", path, cause));
  };
  const Seconds start = steady_now();
  while (true) {
    if (const Descriptor pipe(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)); pipe) {
      OutputStream stream(pipe.get());
      if (stream.write(report) && stream.flush([] { return interrupt_count() > 0; })) {
        return {};
      }
      return refuse(system_error_text());
    }
    if (errno != ENXIO) {
      return refuse(system_error_text());
    }
    if (steady_now() - start > (interrupt_count() > 0 ? Seconds(1) : k_longest_wait)) {
      return refuse("it is a named pipe, and no program reads it");
    }
    system_clock().sleep(k_pause);
  }
}

Result<> write_report(const ReportFile& file, const RunRecord& run) {
  const std::string report = file.render(*file.path, run);
  std::error_code ignored;
  return std::filesystem::is_fifo(*file.path, ignored) ? write_to_pipe(*file.path, report)
                                                       : file.write_to_file(*file.path, report);
}

std::vector<ReportFile> requested_files(const ReportTargets& targets) {
  std::vector<ReportFile> files{
      {"--junit", targets.junit,
       [](const std::string& /*path*/, const RunRecord& run) { return junit_xml(run); },
       write_file_atomically},
      {"--html", targets.html,
       [](const std::string& path, const RunRecord& run) {
         return run_html(run, {.folder = std::filesystem::absolute(path).lexically_normal().parent_path()});
       },
       write_file_atomically},
      {"--summary", targets.summary,
       [](const std::string& /*path*/, const RunRecord& run) { return markdown_summary(run); },
       write_summary}};
  std::erase_if(files, [](const ReportFile& file) { return !file.path; });
  return files;
}

std::string resolved_path(const std::string& path) {
  std::error_code error;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error).string();
}

constexpr std::string_view k_junit_without_result = R"(<?xml version="1.0"?>
<testsuites name="proctor" tests="1" failures="0" errors="1" skipped="0">
  <testsuite name="proctor" tests="1" failures="0" errors="1" skipped="0">
    <testcase classname="proctor" name="run">
      <error type="not_run" message="The latest run has no result. See its output." />
    </testcase>
  </testsuite>
</testsuites>
)";

constexpr std::string_view k_html_without_result = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>No result</title>
<p>The latest run has no result. See its output.</p>
</html>
)";

// `pattern` matches the start of a report that Proctor wrote.
void withdraw_report(const std::optional<std::string>& path, std::string_view pattern,
                     std::string_view replacement) {
  std::error_code error;
  if (!path || !is_report_file(*path)) {
    return;
  }
  std::string start(size_t{128} << 10U, '\0');
  std::ifstream(*path, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
  if (wildcard_match(pattern, start) && !write_file_atomically(*path, replacement)) {
    std::filesystem::resize_file(*path, 0, error);  // works on a full disk too
  }
}

}  // namespace

void withdraw_old_reports(const ReportTargets& targets) {
  withdraw_report(targets.junit, "<?xml version=\"1.0\"?>\n<testsuites name=\"* run *",
                  k_junit_without_result);
  withdraw_report(targets.html, "<!DOCTYPE html>*<span class=\"brand\">Proctor</span>*",
                  k_html_without_result);
  if (targets.summary) {
    withdraw_summary(*targets.summary);
  }
}

void check_report_targets(const ReportTargets& targets, Diagnostics& diagnostics) {
  std::map<std::string, const char*> flags_by_file;
  for (const ReportFile& file : requested_files(targets)) {
    if (const auto writable = check_writable(*file.path); !writable) {
      diagnostics.error({}, fmt::format("{}: {}", file.flag, writable.error().message));
    } else if (const auto [other, inserted] = flags_by_file.emplace(resolved_path(*file.path), file.flag);
               !inserted) {
      diagnostics.error({}, fmt::format("{} and {} name the same file", other->second, file.flag));
    }
  }
}

std::vector<std::string> RunReports::output_files() const {
  // Standard output and standard error may be redirected to files in the project too.
  std::vector<std::string> paths{resolved_path("/proc/self/fd/1"), resolved_path("/proc/self/fd/2")};
  for (const ReportFile& file : requested_files(m_targets)) {
    paths.push_back(resolved_path(*file.path));
  }
  std::erase(paths, "");
  return paths;
}

DeliveredReports RunReports::deliver(const RunRecord& run, const Clock& clock,
                                     const DeliveryCallbacks& callbacks) const {
  constexpr Seconds k_slow_webhook{3};
  const int earlier_interrupts = interrupt_count();
  DeliveredReports delivered;
  for (const ReportFile& file : requested_files(m_targets)) {
    if (const auto written = write_report(file, run); !written) {
      callbacks.on_failure(written.error(), fmt::format("{} FILE", file.flag));
      delivered.complete = false;
    }
  }
  callbacks.on_files_written();
  const Seconds slow_at = clock.now() + k_slow_webhook;
  bool reported_slow = false;
  const auto give_up = [&] {
    if (clock.now() > slow_at && !std::exchange(reported_slow, true)) {
      callbacks.on_slow_webhook();
    }
    return interrupt_count() > earlier_interrupts;
  };
  for (const auto& webhook : m_webhooks) {
    const WebhookDestination& destination = webhook->destination();
    const auto missed = webhook->finish(give_up);
    if (!missed && destination.decides_exit_status()) {
      callbacks.on_failure(missed.error(), destination.config.url_env.empty() ? "--webhook URL" : "--notify");
      delivered.complete = false;
    } else if (!missed) {
      delivered.warnings.push_back(missed.error().message);
    } else if (webhook->was_sent_result()) {
      ++delivered.reached;
    }
    if (missed.value_or(0) > 0) {
      delivered.warnings.push_back(fmt::format(
          "{} {}missed {}{}", destination.name(), webhook->was_sent_result() ? "got the result, but " : "",
          counted(*missed, "event"), webhook->was_sent_result() ? " before it" : ""));
    }
  }
  return delivered;
}

}  // namespace proctor
