#include "executor/cluster/journal_spool.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "agent/agent_binary.hpp"
#include "base/files.hpp"
#include "executor/cluster/job_relay.hpp"
#include "process/line_file.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

class JournalTransport final : public Transport {
 public:
  JournalTransport(const std::string& folder, std::string log_folder)
      : m_requests(folder + k_requests_file),
        m_journal(folder + k_journal_file),
        m_log_folder(std::move(log_folder)) {}

  Result<> send(const AgentRequest& request) override {
    m_journal.reset_backoff();
    return append_line(m_requests, encode(request));
  }

  // A line that cannot be read counts as empty output.
  std::vector<AgentReply> receive(Read read) override {
    std::vector<AgentReply> replies;
    for (const std::string& line : read == Read::now ? m_journal.read() : m_journal.read_with_backoff()) {
      replies.push_back(decode_reply(line).value_or(TestOutput{}));
    }
    return replies;
  }

  // The log is copied, because the spool is deleted when the run ends.
  std::string fetch_log(const std::string& path) override {
    std::error_code error;
    std::string kept = m_log_folder + "/" + fs::path(path).filename().string();
    fs::copy_file(path, kept, fs::copy_options::overwrite_existing, error);
    if (error) {
      return path;
    }
    // Moving fails between file systems, and either fails if there are no artifacts.
    if (fs::rename(artifact_folder(path), artifact_folder(kept), error); error) {
      fs::copy(artifact_folder(path), artifact_folder(kept),
               fs::copy_options::recursive | fs::copy_options::overwrite_existing, error);
    }
    return kept;
  }

 private:
  std::string m_requests;
  LineReader m_journal;
  std::string m_log_folder;
};

class JournalSpool final : public JobSpool {
 public:
  JournalSpool(std::string folder, std::string program)
      : m_folder(std::move(folder)), m_program(std::move(program)) {}

  const std::string& folder() const override { return m_folder; }
  const std::string& program() const override { return m_program; }

  Result<std::unique_ptr<Transport>> create(const std::string& job, const std::string& log_folder) override {
    const std::string folder = folder_of(job);
    std::error_code ignored;  // creating the files reports a missing folder
    fs::create_directories(folder, ignored);
    return create_empty_file(folder + k_journal_file)
        .and_then([&] { return create_empty_file(folder + k_requests_file); })
        .map([&]() -> std::unique_ptr<Transport> {
          return std::make_unique<JournalTransport>(folder, log_folder);
        });
  }

  std::optional<Reopened> reopen(const std::string& job, const std::string& log_folder) override {
    const std::string folder = folder_of(job);
    if (!fs::exists(folder)) {
      return std::nullopt;
    }
    Reopened reopened{std::make_unique<JournalTransport>(folder, log_folder)};
    // The job ends when it meets a line that it cannot read.
    for (const std::string& line : LineReader(folder + k_requests_file).read()) {
      reopened.sent.push_back(decode_request(line).value_or(EndJob{}));
    }
    return reopened;
  }

  std::string output_tail(const std::string& job) const override {
    constexpr size_t k_bytes = 300;
    return read_file_tail(folder_of(job) + "/" + k_job_output_file, k_bytes).value_or("");
  }

  void remove() override {
    std::error_code ignored;  // what is left costs only disk space
    fs::remove_all(m_folder, ignored);
  }

 private:
  std::string m_folder;
  std::string m_program;
};

}  // namespace

Result<> make_run_folder(const std::string& folder) {
  std::error_code error;
  if (const fs::path parent = fs::path(folder).parent_path(); fs::create_directories(parent, error)) {
    (void)write_file_atomically((parent / ".gitignore").string(), "*\n");
  }
  // The journals hold the tests' output and environment. Jobs run as the user who submits them.
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    return fail(ErrorKind::system,
                fmt::format("cannot write '{}': {}", folder, error ? error.message() : system_error_text()));
  }
  return {};
}

Result<std::unique_ptr<JobSpool>> open_journal_spool(const std::string& folder, const std::string& program) {
  const auto checked = program.empty() ? check_agent_binary() : Result<>{};
  if (const auto made = checked.and_then([&] { return make_run_folder(folder); }); !made) {
    return fail(made.error());
  }
  std::error_code error;
  // Each journal version has its own copy, so a run that is resumed after an upgrade starts jobs that
  // understand it.
  const std::string own_folder = fmt::format("{}/v{}", folder, k_journal_version);
  const std::string copy = own_folder + "/proctor-agent";
  if (fs::create_directories(program.empty() ? own_folder : folder, error); !error && program.empty()) {
    fs::copy_file(agent_binary_name(), copy, fs::copy_options::skip_existing, error);
  }
  if (error) {
    return fail(ErrorKind::system, fmt::format("cannot write '{}': {}", folder, error.message()));
  }
  return std::make_unique<JournalSpool>(folder, program.empty() ? copy : program);
}

}  // namespace proctor
