#include <fmt/core.h>
#include <unistd.h>

#include "analysis/waiver_evidence.hpp"
#include "app/machine.hpp"
#include "app/run_session.hpp"
#include "base/text.hpp"
#include "cli/waiver_output.hpp"
#include "report/progress.hpp"

namespace proctor {
namespace {

class WaiveVerifyCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    constexpr int k_most_repeats = 10'000;
    constexpr int k_most_at_once = 4096;
    auto options = waiver_filter_options(m_filter);
    options.insert(
        options.end(),
        {count_option("--repeat", "How often each test must pass (default: 3)", k_most_repeats,
                      m_setup.options.repeat),
         switch_option("--remove", "Remove the lines that passed every time, everywhere that they apply",
                       m_remove),
         count_option("-j,--jobs", "Tests at once", k_most_at_once, m_setup.jobs),
         inventory_option(m_local.inventory), executor_option(m_local.executor), json_option(m_json)});
    return {"waive verify", "Run waived tests afresh, to see which waivers are no longer needed", options};
  }

  ExitCode run(const Invocation& invocation) override {
    constexpr int k_default_repeat = 3;
    m_setup.options.repeat = m_setup.options.repeat.value_or(k_default_repeat);
    Diagnostics diagnostics;
    Planning planning{std::make_unique<Catalog>(load_catalog(invocation.project, diagnostics))};
    Catalog& catalog = *planning.catalog;
    if (!print_diagnostics(std::exchange(diagnostics, {}))) {
      return ExitCode::bad_input;
    }
    const Waivers original = catalog.waivers;
    lift_waivers(catalog);
    if (m_lines.empty()) {
      const bool filtered = m_filter.test || m_filter.bug || !m_filter.scopes.empty();
      return filtered ? print_error(m_filter.explain_nothing(original))
                      : print_error("there is no waiver to verify", ExitCode::empty_selection);
    }
    check_options(m_setup.options, m_local, diagnostics);
    m_local.executor->check(catalog.config, invocation.project.state, false, diagnostics);
    if (!m_local.executor->info().remote) {
      planning.inventory =
          load_inventory(m_local.inventory, catalog.config.project.gpu_types, false, diagnostics);
    }
    TrialPlan trials = plan_trials(
        catalog, m_lines,
        m_local.executor->info().remote ? std::nullopt : std::optional(planning.inventory.gpus), diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    planning.plan = std::move(trials.plan);
    const auto run = carry_out(invocation.project, planning);
    if (!run) {
      return print_error(run.error().message, ExitCode::incomplete);
    }
    m_proofs = judge_trials(trials.trials, *run, *m_setup.options.repeat);
    const bool saved = !m_remove || remove_proven(invocation.project);
    m_json ? print_json(as_json(*run)) : print_data(as_text(invocation, *run));
    const TrialVerdict worst = std::ranges::max(m_proofs, {}, &WaiverVerdict::proof).proof;
    return worst == TrialVerdict::failed               ? ExitCode::failed
           : worst == TrialVerdict::unproven || !saved ? ExitCode::incomplete
                                                       : ExitCode::ok;
  }

 private:
  // Moves the lines under trial out of the catalog.
  void lift_waivers(Catalog& catalog) {
    const auto chosen = m_filter.apply(catalog.waivers);
    std::vector<Waiver> kept;
    for (const Waiver& waiver : catalog.waivers.all()) {
      (waiver.marker && std::ranges::binary_search(chosen, &waiver) ? m_lines : kept).push_back(waiver);
    }
    catalog.waivers = Waivers(std::move(kept));
  }

  Result<RunRecord> carry_out(const Project& project, const Planning& planning) {
    if (planning.plan.stages.empty()) {
      return RunRecord{};
    }
    Progress progress(STDERR_FILENO);
    m_setup.options.disable_fail_fast = true;
    m_setup.listeners = {&progress};
    auto finished = execute_run(project, planning, *m_local.executor, m_setup);
    print_note("\n");
    if (finished && finished->store_error) {
      print_warning(finished->store_error->message);
    }
    return std::move(finished).map([](FinishedRun&& done) { return std::move(done.record); });
  }

  // The file may have been edited during the run, so lines are found again by their text.
  bool remove_proven(const Project& project) {
    std::set<std::string> proven;
    for (size_t i = 0; i < m_lines.size(); ++i) {
      if (m_proofs[i].proof == TrialVerdict::passed) {
        proven.insert(m_lines[i].line);
      }
    }
    Diagnostics diagnostics;
    auto edit = proven.empty() ? std::nullopt : WaiveEdit::begin(project, diagnostics);
    if (!edit) {
      return print_diagnostics(diagnostics);
    }
    std::vector<const Waiver*> lines;
    for (const Waiver& waiver : edit->catalog.waivers.all()) {
      if (proven.contains(waiver.line)) {
        lines.push_back(&waiver);
      }
    }
    erase_waivers(edit->file, lines);
    if (const auto saved = edit->save(project); !saved) {
      print_error(saved.error().message);
      return false;
    }
    std::ranges::transform(lines, std::inserter(m_removed, m_removed.end()), &Waiver::line);
    return true;
  }

  Json as_json(const RunRecord& run) const {
    Json waivers = Json::array();
    for (size_t i = 0; i < m_lines.size(); ++i) {
      Json stages = Json::array();
      for (const TrialResult& result : m_proofs[i].results) {
        stages.push_back({{"name", result.stage},
                          {"result", to_string(result.proof)},
                          {"passes", result.passes},
                          {"detail", result.detail}});
      }
      Json& item = waivers.emplace_back(waiver_json(m_lines[i]));
      item["result"] = to_string(m_proofs[i].proof);
      item["removed"] = m_removed.contains(m_lines[i].line);
      item["stages"] = std::move(stages);
    }
    return {{"run", run.stages.empty() ? Json() : Json(run.header.id)},
            {"repeat", *m_setup.options.repeat},
            {"waivers", waivers}};
  }

  std::string as_text(const Invocation& invocation, const RunRecord& run) const {
    std::string text;
    std::map<TrialVerdict, size_t> counts;
    for (size_t i = 0; i < m_lines.size(); ++i) {
      const WaiverVerdict& proof = m_proofs[i];
      ++counts[proof.proof];
      text += output_line(fmt::format(
          "{:8} line {}: {}", m_removed.contains(m_lines[i].line) ? "removed" : to_string(proof.proof),
          m_lines[i].where.line, m_lines[i].line));
      for (const TrialResult& result : proof.results) {
        text += output_line(fmt::format("{:10} {}: {}", "", result.stage, result.detail));
      }
      text += proof.results.empty() ? fmt::format("{:10} no stage in its scope has this test\n", "") : "";
    }
    text += fmt::format("\n{}: {} passed everywhere, {} failed, {} unproven.",
                        counted(m_lines.size(), "waiver"), counts[TrialVerdict::passed],
                        counts[TrialVerdict::failed], counts[TrialVerdict::unproven]);
    text += m_remove                           ? fmt::format(" Removed {}.\n", m_removed.size())
            : counts[TrialVerdict::passed] > 0 ? " --remove deletes those that pass.\n"
                                               : "\n";
    return text + (counts[TrialVerdict::failed] > 0
                       ? output_line("For the failures: " +
                                     proctor_command(invocation, {"show", std::to_string(run.header.id)}))
                       : "");
  }

  WaiverFilter m_filter;
  RunSetup m_setup;
  LocalOptions m_local;
  bool m_remove = false;
  bool m_json = false;
  std::vector<Waiver> m_lines;
  std::vector<WaiverVerdict> m_proofs;  // for each of them
  std::set<std::string> m_removed;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_verify_command() {
  return std::make_unique<WaiveVerifyCommand>();
}

}  // namespace proctor
