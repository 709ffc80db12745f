#include "process/process_tree.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <utility>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

struct Status {
  pid_t parent;
  bool running;
  char state;
  long long ticks;
  long long start_time;
};

std::optional<Status> status_of(pid_t pid) {
  constexpr size_t k_user_time_field = 11;  // the time in the kernel follows
  constexpr size_t k_threads_field = 17;
  constexpr size_t k_start_time_field = 19;
  const std::string text = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t name_end = text.rfind(") ");  // the name may hold anything
  if (name_end == std::string::npos) {
    return std::nullopt;
  }
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  if (fields.size() <= k_start_time_field) {
    return std::nullopt;
  }
  // A process whose first thread has ended reads as a zombie while its other threads run.
  const bool dead = (fields[0] == "Z" || fields[0] == "X") && parse_integer(fields[k_threads_field]) <= 1;
  return Status{static_cast<pid_t>(parse_integer(fields[1]).value_or(0)), !dead,
                fields[0].empty() ? '?' : fields[0].front(),
                parse_integer(fields[k_user_time_field]).value_or(0) +
                    parse_integer(fields[k_user_time_field + 1]).value_or(0),
                parse_integer(fields[k_start_time_field]).value_or(0)};
}

}  // namespace

void adopt_orphans() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::vector<pid_t> descendants(const std::set<pid_t>& excluded) {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : all_processes()) {
    if (const auto status = excluded.contains(pid) ? std::nullopt : status_of(pid);
        status && status->running) {
      children.emplace(status->parent, pid);
    }
  }
  std::vector<pid_t> found{::getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    for (auto node = children.extract(found[i]); node; node = children.extract(found[i])) {
      found.push_back(node.mapped());
    }
  }
  found.erase(found.begin());
  return found;
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> pids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    if (const auto pid = parse_integer(entry->path().filename().string()); pid > 0) {
      pids.push_back(static_cast<pid_t>(*pid));
    }
  }
  return pids;
}

std::vector<pid_t> lineage_of(pid_t pid) {
  std::vector<pid_t> lineage;
  // Ids that are reused during the walk could form a cycle.
  for (auto status = status_of(pid); status && status->running && std::ranges::count(lineage, pid) == 0;
       status = status_of(pid)) {
    lineage.push_back(std::exchange(pid, status->parent));
  }
  return lineage;
}

std::optional<long long> start_time_of(pid_t pid) {
  const auto status = status_of(pid);
  return status && status->running ? std::optional(status->start_time) : std::nullopt;
}

bool is_running(pid_t pid) {
  const auto status = status_of(pid);
  return status && status->running;
}

std::optional<ProcessHold> hold_on(pid_t pid) {
  using enum ProcessHold::Kind;
  const auto status = status_of(pid);
  if (!status || !contains("TtD", {&status->state, 1})) {
    return std::nullopt;
  }
  return ProcessHold{status->state == 'T'   ? stopped
                     : status->state == 't' ? traced
                                            : in_kernel,
                     status->ticks};
}

std::string describe_process(pid_t pid, const SecretMask& mask) {
  const std::string words =
      replace_all(read_file(fmt::format("/proc/{}/cmdline", pid)).value_or(""), {"\0", 1}, " ");
  const std::string name = words.empty() ? read_file(fmt::format("/proc/{}/comm", pid)).value_or("") : words;
  return fmt::format("{} (pid {})", abridged(printable_line(mask.apply(trim(name))), 120), pid);
}

}  // namespace proctor
