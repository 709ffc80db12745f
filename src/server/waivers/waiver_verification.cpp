#include "server/waivers/waiver_verification.hpp"

#include <fmt/core.h>

#include <memory>
#include <utility>

#include "base/text.hpp"

namespace proctor {

Result<WaiveVerifyResult> verify_branch_waivers(const ServerConfig& config, std::optional<int> repeat,
                                                Date today, const VerificationHost& host) {
  Project project;
  // A verification makes its own plans, so the checkout's plan is one that runs no test.
  const auto check_out = [&] {
    return host.check_out({.selection = {.skip_test = true}, .disable_reuse = true})
        .and_then([&](Preparation&& prepared) -> Result<std::unique_ptr<Catalog>> {
          if (!prepared.planning) {
            return fail(ErrorKind::invalid_input, prepared.diagnostics.text());
          }
          project = prepared.project;
          return std::move(prepared.planning->catalog);
        });
  };
  auto catalog = check_out();
  if (!catalog) {
    return fail(catalog.error());
  }
  const WaiveVerifyRequest request{
      .repeat = repeat,
      .jobs = config.limits.jobs,
      .local = {.inventory = config.inventory, .executor = config.executor, .queued = true}};
  Diagnostics diagnostics;
  // Each run gets a new checkout, because the server runs git in none that it has given to the tests' user.
  const TrialRunner runner{.report = [&](const Diagnostics& found) { diagnostics.append(found); },
                           .run = [&](const Planning& planning,
                                      const RunSetup& setup) { return host.run(project, planning, setup); },
                           .check_out_again = check_out};
  auto result = verify_waivers(project, std::move(*catalog), request, today, runner);
  if (!result && result.error().kind != UseCaseError::Kind::nothing_selected) {
    const std::string& message = result.error().message;
    return fail(ErrorKind::invalid_input, message.empty() ? diagnostics.text() : message);
  }
  return std::move(result).value_or(WaiveVerifyResult{});
}

Conclusion conclude_verification(const WaiveVerifyResult& result) {
  return {result.overall(), result.waivers.empty() ? "There is no waiver to verify"
                                                   : fmt::format("The tests of {} of {} always passed",
                                                                 result.count(TrialVerdict::passed),
                                                                 counted(result.waivers.size(), "waiver"))};
}

}  // namespace proctor
