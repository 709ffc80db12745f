#include "git/git.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr Seconds k_git_timeout{120};
// A larger file, such as a model's weights, is identified by its size and time of change.
constexpr std::uintmax_t k_largest_hashed = std::uintmax_t{32} << 20U;

Result<std::string> git(const std::string& dir, std::vector<std::string> words) {
  return run_git({std::move(words), dir}, k_git_timeout);
}

std::vector<std::string> pieces(std::string_view output, char separator) {
  std::vector<std::string> found;
  for (const std::string_view piece : split(output, separator)) {
    if (!piece.empty()) {
      found.emplace_back(piece);
    }
  }
  return found;
}

// Running a Python test leaves these files behind, whether or not the project ignores them.
bool is_python_cache(const std::string& path) {
  return contains(path, "__pycache__/") || contains(path, ".pytest_cache/");
}

Result<Captured> capture_git(Command arguments, Seconds timeout, int abort_fd = -1) {
  arguments.words.insert(arguments.words.begin(), {"git", "--no-optional-locks", "--literal-pathspecs"});
  return capture(arguments, timeout, abort_fd);
}

Result<std::string> output_of(const Result<Captured>& answer) {
  if (!answer) {
    return fail(answer.error());
  }
  if (!answer->succeeded()) {
    return fail(ErrorKind::unavailable,
                answer->status ? std::string(trim(answer->err)) : "git did not answer");
  }
  return answer->out;
}

Result<SourceState> commit_and_changes(const std::string& root, const std::vector<std::string>& outputs);

// Returns a text that changes whenever the content at `path` does.
Result<std::string> content_of(const fs::path& path, const std::vector<std::string>& outputs) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::is_symlink(status)) {
    return "link " + fs::read_symlink(path, error).string();
  }
  if (fs::is_directory(status) && fs::exists(path / ".git", error)) {
    const auto inner = commit_and_changes(path.string(), outputs);
    if (!inner) {
      return fail(inner.error().kind, fmt::format("{} (in {})", inner.error().message, path.string()));
    }
    return inner->commit + inner->tracked_changes + inner->untracked_files;
  }
  if (!fs::is_regular_file(status)) {
    return "none";
  }
  const auto size = fs::file_size(path, error);
  const std::string stamp =
      fmt::format("{} {}", size, fs::last_write_time(path, error).time_since_epoch().count());
  return fmt::format("{:o} {}", static_cast<unsigned>(status.permissions()),
                     size <= k_largest_hashed ? sha256_of_file(path.string()).value_or(stamp) : stamp);
}

Result<SourceState> commit_and_changes(const std::string& root, const std::vector<std::string>& outputs) {
  const auto answer =
      capture_git({{"rev-parse", "--show-toplevel", "--verify", "--quiet", "HEAD"}, root}, k_git_timeout);
  const auto head = output_of(answer);
  if (!head) {
    const bool has_no_commit = answer && answer->status && answer->status->is(1);
    if (has_no_commit || !is_inside_checkout(root)) {
      return SourceState{};
    }
    return fail(ErrorKind::unavailable, "git rev-parse failed: " + head.error().message);
  }
  const auto top_and_commit = pieces(*head, '\n');
  if (top_and_commit.size() != 2) {
    return fail(ErrorKind::unavailable, "git rev-parse did not name a checkout and a commit");
  }
  const auto status = git(root, {"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames",
                                 "--ignore-submodules=none"});
  if (!status) {
    return fail(ErrorKind::unavailable, "git status failed: " + status.error().message);
  }
  std::string tracked;
  std::string untracked;
  for (const std::string& line : pieces(*status, '\0')) {
    const std::string name = line.substr(3);
    const std::string path = top_and_commit[0] + "/" + name;
    const bool is_output = std::ranges::any_of(
        outputs, [&](const std::string& output) { return path == output || path.starts_with(output + "/"); });
    const bool is_untracked = line.starts_with("??");
    if (is_untracked && (is_output || is_python_cache(name))) {
      continue;
    }
    const auto content = content_of(path, outputs);
    if (!content) {
      return fail(content.error());
    }
    (is_untracked ? untracked : tracked) += name + '\0' + *content + '\0';
  }
  return SourceState{top_and_commit[1], tracked.empty() ? "" : sha256(tracked),
                     untracked.empty() ? "" : sha256(untracked)};
}

}  // namespace

// Git exits with the same status outside a checkout as in one that it refuses to use. To tell the two apart,
// this looks for `.git` as git does: upwards from `root`, until a ceiling directory or another file system.
bool is_inside_checkout(const std::string& root) {
  const char* const variable = std::getenv("GIT_CEILING_DIRECTORIES");
  const auto ceilings = pieces(variable == nullptr ? "" : variable, ':');
  const auto device_of = [](const fs::path& folder) {
    struct stat status {};
    return ::stat(folder.c_str(), &status) == 0 ? status.st_dev : 0;
  };
  std::error_code error;
  for (fs::path folder = fs::weakly_canonical(root, error); !fs::exists(folder / ".git", error);) {
    const fs::path parent = folder.parent_path();
    const auto is_parent = [&](const std::string& ceiling) { return fs::equivalent(ceiling, parent, error); };
    if (parent == folder || device_of(parent) != device_of(folder) ||
        std::ranges::any_of(ceilings, is_parent)) {
      return false;
    }
    folder = parent;
  }
  return true;
}

Result<std::string> run_git(Command arguments, Seconds timeout, int abort_fd) {
  return output_of(capture_git(std::move(arguments), timeout, abort_fd));
}

Result<SourceState> source_state(const std::string& root, const std::vector<std::string>& outputs) {
  return commit_and_changes(root, outputs);
}

Result<BranchPoint> branch_point(const std::string& root, const std::string& base) {
  const auto top = git(root, {"rev-parse", "--show-toplevel"});
  if (!top) {
    return fail(ErrorKind::invalid_input, "it needs a git checkout: " + top.error().message);
  }
  const auto commit = git(root, {"rev-parse", "--verify", "--quiet", "--end-of-options", base + "^{commit}"});
  if (!commit) {
    const auto refs = pieces(git(root, {"for-each-ref", "--format=%(refname:short)"}).value_or(""), '\n');
    return fail(ErrorKind::not_found,
                fmt::format("git knows no commit '{}'{}", base, suggestion(base, refs)));
  }
  const auto fork = git(root, {"merge-base", std::string(trim(*commit)), "HEAD"});
  if (!fork) {
    return fail(ErrorKind::invalid_input,
                fmt::format("'{}' and HEAD share no history; in a shallow clone, fetch more of it", base));
  }
  return BranchPoint{std::string(trim(*commit)), std::string(trim(*fork))};
}

Result<std::vector<std::string>> changed_paths(const std::string& root, const std::string& base) {
  const auto point = branch_point(root, base);
  if (!point) {
    return fail(point.error());
  }
  const auto top = git(root, {"rev-parse", "--show-toplevel"});
  if (!top) {
    return fail(top.error());
  }
  const std::string checkout(trim(*top));
  const auto changed = git(
      checkout, {"diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", point->fork, "--"});
  const auto untracked = git(checkout, {"ls-files", "--others", "--exclude-standard", "-z"});
  if (!changed || !untracked) {
    return fail((changed ? untracked : changed).error());
  }
  auto paths = pieces(*changed, '\0');
  std::ranges::remove_copy_if(pieces(*untracked, '\0'), std::back_inserter(paths), is_python_cache);
  for (std::string& path : paths) {
    path = (fs::path(checkout) / path).lexically_relative(root).string();
  }
  return paths;
}

Result<std::optional<std::string>> file_at(const std::string& root, const std::string& commit,
                                           const std::string& path) {
  if ((fs::path(checkout_prefix(root)) / path).lexically_normal().string().starts_with("../")) {
    return std::nullopt;
  }
  // Git prints "MODE TYPE ID<tab>PATH".
  const auto entry = git(root, {"ls-tree", commit, "--", path});
  if (!entry) {
    return fail(entry.error());
  }
  const auto fields = pieces(entry->substr(0, entry->find('\t')), ' ');
  if (fields.size() != 3 || fields[1] != "blob") {
    return std::nullopt;
  }
  return git(root, {"cat-file", "blob", fields[2]}).map([](std::string&& bytes) {
    return std::optional(std::move(bytes));
  });
}

Result<FileHistory> file_history(const std::string& root, const std::string& commit,
                                 const std::string& path) {
  auto log = git(root, {"log", "--follow", "--root", "--date-order", "--patch", "--unified=0", "--text",
                        "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature",
                        "--encoding=UTF-8", "--format=%x01%H%x01%at%x01%an%x01%s", commit, "--", path});
  if (!log) {
    return fail(log.error());
  }
  // Removing the zero bytes makes the ASCII characters of a UTF-16 file readable.
  std::erase(*log, '\0');
  FileHistory history;
  bool in_hunk = false;
  for (const std::string_view line : lines(*log)) {
    if (line.starts_with('\x01')) {
      auto fields = split(line, '\x01');
      fields.resize(5);
      history.push_back({std::string(fields[1]),
                         WallTime(std::chrono::seconds(parse_integer(fields[2]).value_or(0))),
                         std::string(fields[3]), std::string(fields[4])});
    } else if (in_hunk && (line.starts_with('+') || line.starts_with('-'))) {
      const std::string_view text = line.substr(std::min(line.find_first_not_of("\xFE\xFF", 1), line.size()));
      (line.starts_with('+') ? history.back().added : history.back().removed)
          .push_back(decode_text(text).value_or(""));
    }
    in_hunk = !history.empty() && (line.starts_with("@@") || (in_hunk && !line.starts_with("diff ")));
  }
  return history;
}

bool is_shallow(const std::string& root) {
  return trim(git(root, {"rev-parse", "--is-shallow-repository"}).value_or("")) == "true";
}

std::string checkout_prefix(const std::string& root) {
  return std::string(trim(git(root, {"rev-parse", "--show-prefix"}).value_or("")));
}

}  // namespace proctor
