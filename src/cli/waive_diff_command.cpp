#include <fmt/core.h>

#include "app/waiver_base.hpp"
#include "base/date.hpp"
#include "cli/waiver_output.hpp"
#include "git/git.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

class WaiveDiffCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {"waive diff",
            "Show which tests stop or start running once this branch is merged",
            {text_option("--base", "REF",
                         "The branch that it will be merged into (default: HEAD, for what is not committed)",
                         m_base),
             json_option(m_json)}};
  }

  ExitCode run(const Invocation& invocation) override {
    const Project& project = invocation.project;
    const std::string base = m_base.value_or("HEAD");
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(project, diagnostics);
    const auto sides =
        diagnostics.has_errors() ? std::nullopt : waivers_against(project, catalog.config, base, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return refusal_code(diagnostics);
    }
    const TestIndex index(catalog);
    const WaiverDiff diff = diff_waivers(index, sides->target, sides->merged);
    std::vector<const Waiver*> added;
    for (const LineChange& change : diff.lines) {
      if (change.before == nullptr) {
        added.push_back(change.after);
      }
    }
    const auto history = added.empty() ? FileHistory{}
                                       : file_history(project.root, sides->target_commit,
                                                      tracked_waive_file(project, catalog.config));
    if (!history) {
      print_warning("revived waivers cannot be told from new ones: " + history.error().message);
    } else if (!added.empty() && is_shallow(project.root)) {
      print_warning(
          "this clone is shallow, so a revived waiver may look new; 'git fetch --unshallow' mends that");
    }
    const CommitByWaiver revived = history ? removing_commits(*history, added) : CommitByWaiver{};
    if (m_json) {
      print_json(
          {{"base", base}, {"lines", lines_json(diff, revived)}, {"changes", effects_json(catalog, diff)}});
    } else {
      print_data(format_lines(diff, revived, base) + format_effects(catalog, diff));
    }
    return ExitCode::ok;
  }

 private:
  static const char* kind_of(const LineChange& change, const CommitByWaiver& revived) {
    return revived.contains(change.after) ? "revived"
           : change.before == nullptr     ? "added"
           : change.after == nullptr      ? "removed"
                                          : "changed";
  }

  static Json lines_json(const WaiverDiff& diff, const CommitByWaiver& revived) {
    Json lines = Json::array();
    for (const LineChange& change : diff.lines) {
      lines.push_back(
          {{"kind", kind_of(change, revived)},
           {"before", change.before != nullptr ? waiver_json(*change.before) : Json()},
           {"after", change.after != nullptr ? waiver_json(*change.after) : Json()},
           {"removed_by", revived.contains(change.after) ? commit_json(*revived.at(change.after)) : Json()}});
    }
    return lines;
  }

  static std::string format_lines(const WaiverDiff& diff, const CommitByWaiver& revived,
                                  const std::string& base) {
    std::string text;
    for (const LineChange& change : diff.lines) {
      text += output_line(fmt::format("{:8} {}", kind_of(change, revived), change.latest().line));
      if (const auto removal = revived.find(change.after); removal != revived.end()) {
        const FileCommit& commit = *removal->second;
        text += output_line(fmt::format("{:8} {} removed it in {} ({}, {}: {})", "", base,
                                        short_commit(commit.id), commit.author,
                                        format_date(date_of(commit.written)), commit.subject));
      } else if (change.before != nullptr && change.after != nullptr) {
        text += output_line(fmt::format("{:8} {}", "  was", change.before->line));
      }
    }
    return text.empty() ? "" : text + "\n";
  }

  std::optional<std::string> m_base;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_diff_command() {
  return std::make_unique<WaiveDiffCommand>();
}

}  // namespace proctor
