#include "git/git.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

constexpr Seconds k_git_timeout{120};
// A larger file, such as a model's weights, is known by its size and time of change.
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

std::string content_of(const fs::path& path, const std::vector<std::string>& outputs) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::is_symlink(status)) {
    return "link " + fs::read_symlink(path, error).string();
  }
  if (fs::is_directory(status) && fs::exists(path / ".git", error)) {
    const SourceState inner = source_state(path.string(), outputs).value_or(SourceState{});
    return inner.commit + inner.tracked_changes + inner.untracked_files;
  }
  if (!fs::is_regular_file(status)) {
    return "none";
  }
  const auto size = fs::file_size(path, error);
  const auto digest = size <= k_largest_hashed ? sha256_of_file(path.string()) : fail("too large");
  return fmt::format("{:o} {}", static_cast<unsigned>(status.permissions()),
                     digest.value_or(fmt::format(
                         "{} {}", size, fs::last_write_time(path, error).time_since_epoch().count())));
}

// Running a Python test leaves these behind, whether or not the project ignores them.
bool is_python_cache(const std::string& path) {
  return contains(path, "__pycache__/") || contains(path, ".pytest_cache/");
}

}  // namespace

Result<std::string> run_git(Command arguments, Seconds timeout, int abort_fd) {
  arguments.words.insert(arguments.words.begin(), {"git", "--no-optional-locks", "--literal-pathspecs"});
  const auto answer = capture(arguments, timeout, abort_fd);
  if (!answer) {
    return fail(answer.error());
  }
  if (!answer->succeeded()) {
    return fail(answer->status ? std::string(trim(answer->err)) : "git did not answer");
  }
  return answer->out;
}

Result<SourceState> source_state(const std::string& root, const std::vector<std::string>& outputs) {
  const auto place = pieces(git(root, {"rev-parse", "--show-toplevel", "HEAD"}).value_or(""), '\n');
  if (place.size() != 2) {
    return SourceState{};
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
    const std::string path = place[0] + "/" + name;
    const bool is_output = std::ranges::any_of(
        outputs, [&](const std::string& output) { return path == output || path.starts_with(output + "/"); });
    const bool is_untracked = line.starts_with("??");
    if (!is_untracked || !(is_output || is_python_cache(name))) {
      (is_untracked ? untracked : tracked) += name + '\0' + content_of(path, outputs) + '\0';
    }
  }
  return SourceState{place[1], tracked.empty() ? "" : sha256(tracked),
                     untracked.empty() ? "" : sha256(untracked)};
}

Result<BranchPoint> branch_point(const std::string& root, const std::string& base) {
  const auto top = git(root, {"rev-parse", "--show-toplevel"});
  if (!top) {
    return fail("it needs a git checkout: " + top.error().message);
  }
  const auto commit = git(root, {"rev-parse", "--verify", "--quiet", "--end-of-options", base + "^{commit}"});
  if (!commit) {
    const auto refs = pieces(git(root, {"for-each-ref", "--format=%(refname:short)"}).value_or(""), '\n');
    return fail(fmt::format("git knows no commit '{}'{}", base, suggestion(base, refs)));
  }
  const auto fork = git(root, {"merge-base", std::string(trim(*commit)), "HEAD"});
  if (!fork) {
    return fail(fmt::format("'{}' and HEAD share no history; in a shallow clone, fetch more of it", base));
  }
  return BranchPoint{std::string(trim(*commit)), std::string(trim(*fork))};
}

Result<std::vector<std::string>> changed_paths(const std::string& root, const std::string& base) {
  const auto point = branch_point(root, base);
  if (!point) {
    return fail(point.error());
  }
  const std::string checkout(trim(git(root, {"rev-parse", "--show-toplevel"}).value_or(root)));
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
  // "MODE TYPE ID<tab>PATH"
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
  // Without its zero bytes, the ASCII of a UTF-16 file reads as any other.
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
