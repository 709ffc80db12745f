#include "git/work_tree.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

constexpr Seconds k_listing_timeout{120};
constexpr Seconds k_answer_timeout{30};

// A git hook gets these variables. They would make git answer for the hook's repository in every folder.
Command work_tree_command(std::vector<std::string> words, const std::string& folder) {
  words.insert(words.begin(), {"-c", "core.fsmonitor=false"});
  return {
      std::move(words), folder, {}, {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_LITERAL_PATHSPECS"}};
}

Result<std::string> ask_work_tree(const std::vector<std::string>& words, const std::string& folder) {
  return run_git(work_tree_command(words, folder), k_listing_timeout).map_error([&](const Error& error) {
    return Error{error.kind, "git " + words.front() + " failed: " + error.message};
  });
}

}  // namespace

Result<std::string> checkout_top(const std::string& folder) {
  return ask_work_tree({"rev-parse", "--show-toplevel"}, folder).map([](std::string&& top) {
    if (top.ends_with('\n')) {
      top.pop_back();
    }
    std::error_code error;
    return std::filesystem::weakly_canonical(top, error).string();
  });
}

Result<TrackedPaths> TrackedPaths::of(const std::string& top) {
  return ask_work_tree({"ls-files", "-z", "--cached"}, top).map([](const std::string& text) {
    TrackedPaths tracked;
    tracked.m_text.assign(text.begin(), text.end());
    tracked.m_paths = split({tracked.m_text.data(), tracked.m_text.size()}, '\0');
    tracked.m_paths.pop_back();
    return tracked;
  });
}

bool TrackedPaths::has(std::string_view path) const {
  return std::ranges::binary_search(m_paths, path);
}

bool TrackedPaths::has_any_in(std::string_view folder) const {
  const auto first = std::ranges::lower_bound(m_paths, folder);
  return first != m_paths.end() && first->starts_with(folder);
}

Result<std::vector<std::string>> tracked_files_in(const std::string& folder,
                                                  const std::vector<std::string>& paths) {
  std::vector<std::string> words{"ls-files", "-z", "--cached", "--recurse-submodules", "--"};
  words.insert(words.end(), paths.begin(), paths.end());
  return ask_work_tree(words, folder).map([](const std::string& text) {
    const auto names = split(text, '\0');
    return std::vector<std::string>(names.begin(), names.end() - 1);
  });
}

Result<> IgnoreQuery::start() {
  if (m_socket) {
    return {};
  }
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(ErrorKind::system, "cannot talk to git: " + system_error_text());
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  Command command = work_tree_command(
      {"check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"}, m_top);
  // A child in its own group gets no standard input from `spawn`, so a shell connects the socket.
  command.words.insert(command.words.begin(), {"/bin/sh", "-c", R"(exec git "$@" <&1 2>/dev/null)", "git"});
  command.env["GIT_FLUSH"] = "1";
  return spawn(command, {.descriptors = {{theirs.get(), STDOUT_FILENO}}}).map([&](pid_t pid) {
    m_pid = pid;
    m_socket = std::move(ours);
    ::fcntl(m_socket.get(), F_SETFL, O_NONBLOCK);
  });
}

void IgnoreQuery::stop() {
  if (m_socket) {
    m_socket.reset();
    ::kill(m_pid, SIGKILL);
    while (::waitpid(m_pid, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
}

// Git answers while it reads, so both directions must move at once.
Result<std::string> IgnoreQuery::exchange(std::string_view question, size_t fields) {
  std::string answer;
  for (size_t seen = 0; seen < fields;) {
    pollfd socket{m_socket.get(), static_cast<short>(question.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    const bool is_silent = ::poll(&socket, 1, poll_timeout(k_answer_timeout)) == 0;
    if (!question.empty()) {
      const ssize_t sent = ::send(socket.fd, question.data(), question.size(), MSG_NOSIGNAL);
      question.remove_prefix(static_cast<size_t>(std::max<ssize_t>(sent, 0)));
    }
    const size_t before = answer.size();
    if (is_silent || !read_available(socket.fd, answer)) {
      stop();
      return fail(ErrorKind::unavailable, "git check-ignore did not answer in " + m_top);
    }
    seen += static_cast<size_t>(std::ranges::count(std::string_view(answer).substr(before), '\0'));
  }
  return answer;
}

Result<std::vector<bool>> IgnoreQuery::ask(const std::vector<std::string>& paths) {
  // The fields of an answer are the rule's file, its line, its pattern and the path.
  constexpr size_t k_fields = 4;
  constexpr size_t k_pattern = 2;
  // Git keeps the rules of the folder that it was last asked about. A first question about the top makes it
  // read them again. The "./" keeps a name that starts with a colon from being read as a magic pathspec.
  std::string question = std::string("./.gitignore") + '\0';
  for (const std::string& path : paths) {
    question.append("./").append(path) += '\0';
  }
  return start()
      .and_then([&] { return exchange(question, (paths.size() + 1) * k_fields); })
      .map([&](const std::string& answer) {
        const auto fields = split(answer, '\0');
        std::vector<bool> ignored;
        for (size_t index = 1; index <= paths.size(); ++index) {
          const std::string_view pattern = fields[index * k_fields + k_pattern];
          ignored.push_back(!pattern.empty() && !pattern.starts_with('!'));
        }
        return ignored;
      });
}

}  // namespace proctor
