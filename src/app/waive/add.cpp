#include "app/waive/add.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/waiver_evidence.hpp"
#include "app/past_runs.hpp"
#include "app/waive_file.hpp"
#include "base/date.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "waivers/order.hpp"
#include "waivers/request.hpp"

namespace proctor {
namespace {

// Accepts a date, or a number of days from today such as "30d".
std::optional<Date> parse_expiry(std::string_view text, Date today) {
  constexpr long long k_most_days = 36'500;
  const auto days = text.ends_with('d') ? parse_integer(text.substr(0, text.size() - 1)) : std::nullopt;
  return days && *days >= 0 && *days <= k_most_days ? today + std::chrono::days(*days) : parse_date(text);
}

void check_add_flags(const WaiveAddRequest& request, Diagnostics& diagnostics) {
  if (!request.test && !request.from_run) {
    diagnostics.error({}, "name a test or a pattern, or take a run's failures with --from-run RUN");
  }
  if (!request.reason) {
    diagnostics.error({}, "a waiver needs --reason TEXT, best with a link to the bug");
  }
  if (request.xfail && request.unstable) {
    diagnostics.error({}, "--xfail contradicts --unstable; keep one of them");
  }
  if (request.from_run && !request.scopes.empty()) {
    diagnostics.error({}, "--on contradicts --from-run, which finds each failure's platform itself");
  }
}

// Returns the fields that all new waivers share, which are all but the scope and the test.
Waiver shared_fields(const WaiveAddRequest& request, Date today, Diagnostics& diagnostics) {
  const auto last_day = request.expires ? parse_expiry(trim(*request.expires), today) : std::nullopt;
  if (request.expires && !last_day) {
    diagnostics.error(
        {}, fmt::format("--expires takes a date as YYYY-MM-DD, or days as 30d, not '{}'", *request.expires));
  } else if (last_day && *last_day < today) {
    diagnostics.warning(
        {}, fmt::format("--expires {} is past, so 'waive audit' will fail", format_date(*last_day)));
  }
  return {.marker = request.xfail      ? Marker::xfail
                    : request.unstable ? Marker::unstable
                                       : Marker::skip,
          .reason = request.reason.value_or(""),
          .owner = std::string(trim(request.owner.value_or(""))),
          .expires = last_day ? format_date(*last_day) : ""};
}

std::vector<Waiver> waivers_for_name(const WaiveAddRequest& request, const TestIndex& index,
                                     Diagnostics& diagnostics) {
  std::string name(trim(*request.test));
  auto scopes = request.scopes;
  if (const size_t slash = name.find('/'); name.starts_with(k_scope_prefix) && slash != std::string::npos) {
    scopes.push_back(name.substr(k_scope_prefix.size(), slash - k_scope_prefix.size()));
    name.erase(0, slash + 1);
  }
  if (scopes.empty()) {
    scopes.emplace_back();
  }
  std::vector<Waiver> wanted;
  for (const std::string& scope : scopes) {
    const auto tests = tests_to_waive(index, name, scope);
    if (!tests) {
      diagnostics.error({}, tests.error().message);
      continue;
    }
    for (const std::string& test : *tests) {
      wanted.push_back({scope, test});
    }
  }
  return wanted;
}

std::vector<Waiver> waivers_for_failures(const Project& project, const WaiveAddRequest& request,
                                         const TestIndex& index, Diagnostics& diagnostics) {
  const auto run = find_run(project, *request.from_run);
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
  // A case that no waiver can name is waived with its entry.
  for (Waiver& waiver : wanted) {
    const std::string entry = waiver.test.substr(0, waiver.test.find("::"));
    if (index.entry_matches(waiver.test).empty() && index.lists(entry)) {
      waiver.test = entry;
    }
  }
  std::erase_if(wanted, [&](const Waiver& waiver) {
    const bool unlisted = index.entry_matches(waiver.test).empty();
    if (unlisted) {
      diagnostics.warning({}, fmt::format("'{}' failed, but no list has it any more", waiver.test));
    }
    return unlisted || !wildcard_match(request.test.value_or("*"), waiver.test);
  });
  return wanted;
}

WaiveAddResult describe_addition(const WaiveEdit& edit, const TestIndex& index) {
  const Waivers& before = edit.catalog.waivers;
  const Waivers after = waivers_in(edit.file, edit.name);
  const WaiverDiff diff = diff_waivers(index, before, after);
  WaiveAddResult result{.changes = test_changes(edit.catalog, diff),
                        .broke_order = before.all().size() > 1 && !orders_of(before.all()).empty() &&
                                       orders_of(after.all()).empty()};
  for (const LineChange& change : diff.lines) {
    result.added.push_back(change.latest());
  }
  std::ranges::sort(result.added, {}, [](const Waiver& waiver) { return waiver.where.line; });
  return result;
}

}  // namespace

UseCaseResult<WaiveAddResult> waive_add(const Project& project, const WaiveAddRequest& request,
                                        const Clock& clock, Diagnostics& diagnostics) {
  check_add_flags(request, diagnostics);
  const Waiver shared = shared_fields(request, date_of(clock.wall_time()), diagnostics);
  auto edit = WaiveEdit::begin(project, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const TestIndex index(edit->catalog);
  auto wanted = request.from_run ? waivers_for_failures(project, request, index, diagnostics)
                                 : waivers_for_name(request, index, diagnostics);
  for (Waiver& waiver : wanted) {
    waiver = {waiver.scope, waiver.test, shared.marker, shared.reason, shared.owner, shared.expires};
  }
  const auto missing = new_waivers(index, wanted, wanted.size() == 1, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  // If there is neither a waiver nor an error, then --from-run found no failure to waive.
  if (missing.empty()) {
    const std::string& run = request.from_run.value();
    return nothing_selected(fmt::format("{} has no failed test{} to waive",
                                        run == "last" ? "the last run" : "run " + run,
                                        request.test ? " of that name" : ""));
  }
  insert_waivers(edit->file, missing);
  if (const auto saved = request.dry_run ? Result<>{} : edit->save(project); !saved) {
    return reject(saved.error().message);
  }
  edit->lock.reset();
  return describe_addition(*edit, index);
}

}  // namespace proctor
