#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/waiver_output.hpp"

namespace proctor {
namespace {

// The stages and entries whose run shows that the unwaived tests pass.
struct ProvingRun {
  std::vector<std::string> stages;
  std::set<std::string> entries;

  ProvingRun(const Catalog& catalog, const WaiverDiff& diff) {
    for (const auto& [place, tests] : diff.unwaived()) {
      if (!catalog.definition_of(catalog.stages[place]).disabled) {
        stages.push_back(catalog.stages[place].name);
        entries.insert(tests.begin(), tests.end());
      }
    }
  }

  // Without --test, which upstream's bot does not know.
  std::string bot_command() const {
    return stages.empty() ? "" : fmt::format("/bot run --stage-list \"{}\"", join(stages, ","));
  }

  std::vector<std::string> arguments() const {
    constexpr size_t k_most_named = 10;
    std::vector<std::string> words{"run", "--stage-list", join(stages, ",")};
    for (const std::string& entry : entries.size() <= k_most_named ? entries : std::set<std::string>{}) {
      words.insert(words.end(), {"--test", entry});
    }
    return words;
  }
};

// For each removed test, the lines that still name it, and the broader ones that still reach it.
std::set<std::pair<std::string, const Waiver*>> still_waived(const TestIndex& index,
                                                             const std::vector<const Waiver*>& removed,
                                                             const Waivers& after) {
  std::set<std::pair<std::string, const Waiver*>> remaining;
  for (const Waiver* gone : removed) {
    auto lines = after.naming(gone->test);
    for (const Spot& spot : spots_of(index, *gone)) {
      lines.push_back(line_at(index, after, spot));
    }
    for (const Waiver* line : lines) {
      if (line != nullptr && line->marker) {
        remaining.emplace(gone->test, line);
      }
    }
  }
  return remaining;
}

class WaiveRemoveCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    auto options = waiver_filter_options(m_filter);
    options.insert(options.end(), {dry_run_option(m_dry_run), json_option(m_json)});
    return {"waive remove", "Remove waivers, and say how to prove that their tests pass", options};
  }

  ExitCode run(const Invocation& invocation) override {
    if (!m_filter.test && !m_filter.bug) {
      return print_error("name a test or a pattern, or a bug with --bug TEXT");
    }
    Diagnostics diagnostics;
    auto edit = WaiveEdit::begin(invocation.project, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    const auto removed = m_filter.apply(edit->catalog.waivers);
    if (removed.empty()) {
      return print_error(m_filter.explain_nothing(edit->catalog.waivers) + other_causes(edit->catalog));
    }
    erase_waivers(edit->file, removed);
    if (const auto saved = m_dry_run ? Result<>{} : edit->save(invocation.project); !saved) {
      return print_error(saved.error().message);
    }
    edit->lock.reset();
    report(invocation, *edit, removed);
    return ExitCode::ok;
  }

 private:
  // A test may be waived without a line of its own.
  std::string other_causes(const Catalog& catalog) const {
    const TestIndex index(catalog);
    const bool has_own = m_filter.test && !catalog.waivers.naming(*m_filter.test).empty();
    for (const Spot& spot :
         m_filter.test && !has_own ? spots_of(index, *m_filter.test, {}) : std::vector<Spot>{}) {
      if (const auto waiver = waiver_at(index, catalog.waivers, spot)) {
        return fmt::format(" (it is waived by {})", to_string(waiver->where));
      }
    }
    return "";
  }

  void report(const Invocation& invocation, const WaiveEdit& edit,
              const std::vector<const Waiver*>& removed) const {
    const TestIndex index(edit.catalog);
    // Lines are named as they stand in the file, which a dry run leaves as it is.
    std::vector<Waiver> kept;
    std::ranges::copy_if(edit.catalog.waivers.all(), std::back_inserter(kept),
                         [&](const Waiver& waiver) { return !std::ranges::binary_search(removed, &waiver); });
    const Waivers after = m_dry_run ? Waivers(std::move(kept)) : waivers_in(edit.file, edit.name);
    const WaiverDiff diff = diff_waivers(index, edit.catalog.waivers, after);
    const ProvingRun proof(edit.catalog, diff);
    std::string text;
    for (const Waiver* waiver : removed) {
      text += output_line(fmt::format("{} {}: {}", m_dry_run ? "Would remove" : "Removed",
                                      to_string(waiver->where), waiver->line));
    }
    Json remaining = Json::array();
    for (const auto& [test, line] : still_waived(index, removed, after)) {
      text +=
          output_line(fmt::format("{} is still waived by line {}: {}", test, line->where.line, line->line));
      remaining.push_back({{"test", test}, {"by", waiver_json(*line)}});
    }
    text += format_effects(edit.catalog, diff);
    const std::string command = proof.stages.empty() ? "" : proctor_command(invocation, proof.arguments());
    if (!command.empty()) {
      text += "To prove it:\n" + output_line("  " + proof.bot_command()) + output_line("  " + command);
    }
    if (m_json) {
      print_json({{"dry_run", m_dry_run},
                  {"removed", waivers_json(removed)},
                  {"still_waived", remaining},
                  {"changes", effects_json(edit.catalog, diff)},
                  {"stages", proof.stages},
                  {"bot_command", text_json(proof.bot_command())},
                  {"command", text_json(command)}});
    } else {
      print_data(text);
    }
  }

  WaiverFilter m_filter;
  bool m_dry_run = false;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_remove_command() {
  return std::make_unique<WaiveRemoveCommand>();
}

}  // namespace proctor
