#include "agent/agent_binary.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "agent/agent_process.hpp"
#include "agent/protocol.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "process/process.hpp"

namespace proctor {
namespace {

Result<Descriptor>& opened_agent_binary() {
  static Result<Descriptor> file = fail(ErrorKind::not_found, "it has not been opened");
  return file;
}

}  // namespace

std::string agent_version() {
  return fmt::format("proctor-agent {} (journal version {})", PROCTOR_VERSION, k_journal_version);
}

std::string agent_binary_path() {
  std::error_code ignored;  // opening the file then fails
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "proctor-agent";
}

void open_agent_binary(const std::string& path) {
  if (Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC)); file) {
    adopt_agent_binary(std::move(file));
  } else {
    opened_agent_binary() = fail(ErrorKind::not_found, system_error_text());
  }
}

void adopt_agent_binary(Descriptor file) {
  constexpr int k_lowest = 10;
  Descriptor moved(::fcntl(file.get(), F_DUPFD_CLOEXEC, k_lowest));
  if (moved.get() == agent_fd()) {
    moved = Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, k_lowest));
  }
  if (moved) {
    opened_agent_binary() = std::move(moved);
  } else {
    opened_agent_binary() = fail(ErrorKind::system, system_error_text());
  }
}

int agent_binary_fd() {
  return opened_agent_binary() ? opened_agent_binary()->get() : -1;
}

std::string agent_binary_name() {
  return fmt::format("/proc/self/fd/{}", agent_binary_fd());
}

Result<> check_agent_binary() {
  const auto refuse = [](const std::string& why) {
    return fail(ErrorKind::unavailable,
                fmt::format("cannot use '{}': {}; install proctor and proctor-agent of one build in the same "
                            "folder",
                            agent_binary_path(), why));
  };
  if (!opened_agent_binary()) {
    return refuse(opened_agent_binary().error().message);
  }
  constexpr Seconds k_longest_answer{60};
  const auto answer = capture({{agent_binary_name(), "--version"}, "/"}, k_longest_answer);
  if (!answer) {
    return refuse(replace_all(answer.error().message, "'" + agent_binary_name() + "'", "it"));
  }
  if (!answer->succeeded()) {
    return refuse(fmt::format("asked for its version, it {}", answer->status
                                                                  ? "ended with " + to_string(*answer->status)
                                                                  : "did not answer"));
  }
  if (const std::string_view version = trim(answer->out); version != agent_version()) {
    return refuse(fmt::format("it is '{}', not '{}'", printable_line(version.substr(0, version.find('\n'))),
                              agent_version()));
  }
  return {};
}

}  // namespace proctor
