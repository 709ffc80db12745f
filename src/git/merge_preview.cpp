#include "git/merge_preview.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "git/git.hpp"

namespace proctor {
namespace {

// Runs git with an index and an object folder of its own, which borrows the repository's objects.
class ScratchGit {
 public:
  static Result<ScratchGit> open(const std::string& root, const std::string& scratch) {
    const auto objects = run_git({{"rev-parse", "--git-path", "objects"}, root}, k_timeout);
    std::error_code error;
    std::filesystem::create_directories(scratch + "/objects", error);
    return objects.map([&](const std::string& path) {
      ScratchGit git;
      git.m_command = {.dir = root,
                       .env = {{"GIT_INDEX_FILE", scratch + "/index"},
                               {"GIT_OBJECT_DIRECTORY", scratch + "/objects"},
                               {"GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                c_quoted((std::filesystem::path(root) / trim(path)).string())}}};
      for (const std::string role : {"GIT_AUTHOR", "GIT_COMMITTER"}) {
        git.m_command.env[role + "_NAME"] = "proctor";
        git.m_command.env[role + "_EMAIL"] = "proctor@localhost";
      }
      return git;
    });
  }

  Result<std::string> run(std::vector<std::string> words, const std::vector<std::string>& paths = {}) const {
    Command command = m_command;
    command.words = std::move(words);
    command.words.insert(command.words.end(), paths.begin(), paths.end());
    return run_git(command, k_timeout);
  }

  // Returns the merged tree, and then the paths with conflicts.
  Result<std::vector<std::string>> merge(const std::string& ours, const std::string& theirs) const {
    Command command = m_command;
    command.words = {"git", "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs};
    const auto answer = capture(command, k_timeout);
    if (!answer) {
      return fail(answer.error());
    }
    // The status is 1 if there are conflicts.
    if (!answer->status || !(answer->status->is(0) || answer->status->is(1)) || answer->out.empty()) {
      return fail(ErrorKind::unavailable,
                  contains(answer->err, "usage:") || contains(answer->err, "--write-tree")
                      ? "that needs git 2.38 or newer"
                      : "git merge-tree failed: " + std::string(trim(answer->err)));
    }
    return fields_of(answer->out);
  }

  static std::vector<std::string> fields_of(std::string_view output) {
    auto fields = split(output, '\0');
    std::erase(fields, "");
    return {fields.begin(), fields.end()};
  }

 private:
  static constexpr Seconds k_timeout{120};

  // Without the quotes, a colon would end the path.
  static std::string c_quoted(const std::string& path) {
    return '"' + replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"") + '"';
  }

  Command m_command;
};

// Returns a commit on top of HEAD that has the uncommitted changes, and the untracked files of `paths`. A
// change elsewhere counts, because the other side may have moved that file into `paths`.
Result<std::string> commit_working_tree(const ScratchGit& git, const std::vector<std::string>& paths) {
  const auto line = [](const std::string& output) { return std::string(trim(output)); };
  return git.run({"read-tree", "HEAD"})
      .and_then([&](const std::string&) {
        return git.run({"ls-files", "-z", "--modified"});
      })
      .and_then([&](const std::string& edited) {
        return git.run({"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths)
            .map([&](const std::string& untracked) { return edited + untracked; });
      })
      .and_then([&](const std::string& edited) {
        return git.run({"update-index", "--add", "--remove", "--replace", "--"},
                       ScratchGit::fields_of(edited));
      })
      .and_then([&](const std::string&) { return git.run({"write-tree"}); })
      .and_then([&](const std::string& tree) {
        return git.run({"commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "working tree", line(tree)});
      })
      .map(line);
}

}  // namespace

Result<MergePreview> preview_merge(const std::string& root, const std::string& commit,
                                   const std::vector<std::string>& paths, const std::string& scratch) {
  const auto git = ScratchGit::open(root, scratch);
  const auto ours =
      git.and_then([&](const ScratchGit& opened) { return commit_working_tree(opened, paths); });
  const auto merged = ours.and_then([&](const std::string& own) { return git->merge(own, commit); });
  const auto differences = merged.and_then([&](const std::vector<std::string>& fields) {
    return git->run({"diff-tree", "-r", "-z", "--no-renames", "--name-status", *ours, fields.front(), "--"},
                    paths);
  });
  if (!differences) {
    return fail(differences.error());
  }
  MergePreview preview;
  const std::filesystem::path prefix = "/" + checkout_prefix(root);
  const auto fields = ScratchGit::fields_of(*differences);
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string path = std::filesystem::path("/" + fields[i + 1]).lexically_relative(prefix).string();
    const bool merges = std::find(merged->begin() + 1, merged->end(), path) == merged->end();
    if (merges && fields[i] == "D") {
      preview.changed[path] = std::nullopt;
      continue;
    }
    // A submodule has no content to show, so it counts as a conflict too.
    if (auto content = git->run({"cat-file", "blob", merged->front() + ":" + fields[i + 1]});
        merges && content) {
      preview.changed[path] = std::move(*content);
    } else {
      preview.conflicts.push_back(path);
    }
  }
  return preview;
}

}  // namespace proctor
