#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/subcommand.hpp"
#include "report/webhook.hpp"

namespace proctor {

// The reports that `run` and `show` share: --json, --junit, --html, --summary and --webhook.
class RunReports {
 public:
  void add_options(std::vector<Option>& options);
  // Before anything is started.
  void check(Diagnostics& diagnostics) const;

  bool json() const { return m_json; }
  bool has_webhook() const { return m_url.has_value(); }
  // The files that will be written, as absolute paths.
  std::vector<std::string> files() const;
  // Null without --webhook.
  Webhook* start_webhook(const WebhookPolicy& policy);

  // Writes the files and waits for the webhook. False when a report was not delivered.
  bool deliver(const RunRecord& run, const Invocation& invocation, bool is_stored = true);

 private:
  struct FileReport {
    const char* flag;
    const char* help;
    Result<> (*write)(const std::string& path, const RunRecord& run);
    std::optional<std::string> path;
  };
  static std::vector<FileReport> file_reports();

  bool m_json = false;
  std::vector<FileReport> m_files = file_reports();
  std::optional<std::string> m_url;
  std::unique_ptr<Webhook> m_webhook;
};

}  // namespace proctor
