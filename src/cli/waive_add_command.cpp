#include <fmt/core.h>

#include "analysis/waiver_evidence.hpp"
#include "app/past_runs.hpp"
#include "base/date.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "cli/waiver_output.hpp"
#include "waivers/order.hpp"
#include "waivers/request.hpp"

namespace proctor {
namespace {

// A date, or a span from today such as 30d.
std::optional<Date> parse_expiry(std::string_view text, Date today) {
  constexpr long long k_most_days = 36'500;
  const auto days = text.ends_with('d') ? parse_integer(text.substr(0, text.size() - 1)) : std::nullopt;
  return days && *days >= 0 && *days <= k_most_days ? today + std::chrono::days(*days) : parse_date(text);
}

class WaiveAddCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    return {
        "waive add",
        "Waive a test, every test that fits a pattern, or a run's failures",
        {text_option("TEST", "[TEST]", "A test, or a pattern in which * stands for any text", m_test),
         text_option("--reason", "TEXT", "Why; best a link to the bug (required)", m_reason),
         scopes_option("Only on this GPU type, stage or architecture (sm90); may be given several times",
                       m_scopes),
         text_option("--owner", "NAME", "Who looks after it", m_owner),
         text_option("--expires", "DATE",
                     "When 'waive audit' starts to fail: YYYY-MM-DD, or days from now as 30d", m_expires),
         switch_option("--xfail", "Run it and expect a failure, in place of skipping it", m_xfail),
         switch_option("--unstable", "Run it, but never let it fail a run", m_unstable),
         text_option("--from-run", "RUN", "That run's failures, each on the platform where it failed", m_run),
         dry_run_option(m_dry_run), json_option(m_json)},
        "Add, remove, merge and look after waivers"};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Waiver model = checked_model(diagnostics);
    auto edit = WaiveEdit::begin(invocation.project, diagnostics);
    if (diagnostics.has_errors()) {
      print_diagnostics(diagnostics);
      return ExitCode::bad_input;
    }
    const TestIndex index(edit->catalog);
    auto wanted = m_run ? failures(invocation.project, index, diagnostics) : named_tests(index, diagnostics);
    for (Waiver& waiver : wanted) {
      waiver = {waiver.scope, waiver.test, model.marker, model.reason, model.owner, model.expires};
    }
    const auto fresh = new_waivers(index, wanted, wanted.size() == 1, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    if (fresh.empty()) {
      return print_error(
          fmt::format("{} has no failed test{} to waive", *m_run == "last" ? "the last run" : "run " + *m_run,
                      m_test ? " of that name" : ""),
          ExitCode::empty_selection);
    }
    insert_waivers(edit->file, fresh);
    if (const auto saved = m_dry_run ? Result<>{} : edit->save(invocation.project); !saved) {
      return print_error(saved.error().message);
    }
    edit->lock.reset();
    report(*edit, index);
    return ExitCode::ok;
  }

 private:
  Waiver checked_model(Diagnostics& diagnostics) const {
    const Date today = date_of(wall_now());
    const auto last_day = m_expires ? parse_expiry(trim(*m_expires), today) : std::nullopt;
    for (const auto& [wrong, message] : std::initializer_list<std::pair<bool, std::string>>{
             {!m_test && !m_run, "name a test or a pattern, or take a run's failures with --from-run RUN"},
             {!m_reason, "a waiver needs --reason TEXT, best with a link to the bug"},
             {m_xfail && m_unstable, "--xfail contradicts --unstable; keep one of them"},
             {m_run && !m_scopes.empty(),
              "--on contradicts --from-run, which finds each failure's platform itself"},
             {m_expires && !last_day,
              fmt::format("--expires takes a date as YYYY-MM-DD, or days as 30d, not '{}'",
                          m_expires.value_or(""))}}) {
      if (wrong) {
        diagnostics.error({}, message);
      }
    }
    if (last_day && *last_day < today) {
      diagnostics.warning(
          {}, fmt::format("--expires {} is past, so 'waive audit' will fail", format_date(*last_day)));
    }
    return {.marker = m_xfail      ? Marker::xfail
                      : m_unstable ? Marker::unstable
                                   : Marker::skip,
            .reason = m_reason.value_or(""),
            .owner = std::string(trim(m_owner.value_or(""))),
            .expires = last_day ? format_date(*last_day) : ""};
  }

  std::vector<Waiver> named_tests(const TestIndex& index, Diagnostics& diagnostics) const {
    std::string name(trim(*m_test));
    auto scopes = m_scopes;
    if (const size_t slash = name.find('/'); name.starts_with(k_scope_prefix) && slash != std::string::npos) {
      scopes.push_back(name.substr(k_scope_prefix.size(), slash - k_scope_prefix.size()));
      name.erase(0, slash + 1);
    }
    scopes.resize(std::max<size_t>(scopes.size(), 1));
    std::vector<Waiver> wanted;
    for (const std::string& scope : scopes) {
      const auto tests = tests_to_waive(index, name, scope);
      if (!tests) {
        diagnostics.error({}, tests.error().message);
      }
      for (const std::string& test : tests.value_or(std::vector<std::string>{})) {
        wanted.push_back({scope, test});
      }
    }
    return wanted;
  }

  std::vector<Waiver> failures(const Project& project, const TestIndex& index,
                               Diagnostics& diagnostics) const {
    const auto run = find_run(project, *m_run);
    if (!run) {
      diagnostics.error({}, "--from-run: " + run.error().message);
      return {};
    }
    for (const StageRecord& stage : run->stages) {
      if (stage.header.step && stage.verdict == Verdict::failed) {
        diagnostics.warning({}, fmt::format("the step {} failed too, and is not waived", stage.header.name));
      }
    }
    auto wanted = failures_to_waive(*run, index.catalog().config.project.gpu_types);
    std::erase_if(wanted, [&](const Waiver& waiver) {
      const bool unlisted = index.holders(waiver.test).empty();
      if (unlisted) {
        diagnostics.warning({}, fmt::format("'{}' failed, but no list has it any more", waiver.test));
      }
      return unlisted || !wildcard_match(m_test.value_or("*"), waiver.test);
    });
    return wanted;
  }

  void report(const WaiveEdit& edit, const TestIndex& index) const {
    const Waivers after = waivers_in(edit.file, edit.name);
    const WaiverDiff diff = diff_waivers(index, edit.catalog.waivers, after);
    if (edit.catalog.waivers.all().size() > 1 && !orders_of(edit.catalog.waivers.all()).empty() &&
        orders_of(after.all()).empty()) {
      print_warning(
          "a new line stands out of order, below an unscoped line for its test that would else overrule it");
    }
    std::vector<const Waiver*> added;
    std::ranges::transform(diff.lines, std::back_inserter(added), &LineChange::after);
    std::ranges::sort(added);
    if (m_json) {
      print_json({{"dry_run", m_dry_run},
                  {"added", waivers_json(added)},
                  {"changes", effects_json(edit.catalog, diff)}});
      return;
    }
    std::string text;
    for (const Waiver* waiver : added) {
      text += output_line(fmt::format("{} {}: {}", m_dry_run ? "Would add" : "Added",
                                      to_string(waiver->where), waiver->line));
    }
    print_data(text + format_effects(edit.catalog, diff));
  }

  std::optional<std::string> m_test;
  std::optional<std::string> m_reason;
  std::vector<std::string> m_scopes;
  std::optional<std::string> m_owner;
  std::optional<std::string> m_expires;
  std::optional<std::string> m_run;
  bool m_xfail = false;
  bool m_unstable = false;
  bool m_dry_run = false;
  bool m_json = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_add_command() {
  return std::make_unique<WaiveAddCommand>();
}

}  // namespace proctor
