#include <fmt/core.h>

#include "app/inspect/affected.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/inspect/commands.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

Json affected_json(const AffectedTests& affected) {
  Json tests = Json::array();
  for (const AffectedTest& test : affected.tests) {
    tests.push_back({{"stage", test.stage},
                     {"id", test.entry},
                     {"part", test.part.empty() ? Json() : Json(test.part)},
                     {"observed", test.dependence.is_observed()},
                     {"how", to_string(test.dependence.kind)},
                     {"path", test.dependence.path},
                     {"reason", test.dependence.reason},
                     {"observed_in", to_json_value(test.observed_in)}});
  }
  return {{"paths", affected.paths}, {"tests", std::move(tests)}, {"unaffected", affected.unaffected}};
}

std::string affected_text(const AffectedTests& affected) {
  std::vector<std::vector<std::string>> observed;
  std::vector<std::vector<std::string>> possible;
  for (const AffectedTest& test : affected.tests) {
    (test.dependence.is_observed() ? observed : possible)
        .push_back({test.stage, printable_line(test.part.empty() ? test.entry : test.part),
                    printable_line(test.dependence.reason)});
  }
  return (observed.empty() ? "" : "Affected\n" + format_table(observed, "  ") + "\n") +
         (possible.empty() ? "" : "Possibly affected\n" + format_table(possible, "  ") + "\n") +
         fmt::format("{}: {} affected, {} possibly affected, {} not affected.\n",
                     counted(affected.tests.size() + affected.unaffected, "test"), observed.size(),
                     possible.size(), affected.unaffected);
}

}  // namespace

ExitCode affected_command(const AffectedArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto affected = find_affected(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!affected) {
    return report_error(affected.error());
  }
  if (arguments.json) {
    print_json(affected_json(*affected));
  } else {
    print_data(affected_text(*affected));
  }
  return ExitCode::ok;
}

}  // namespace proctor
