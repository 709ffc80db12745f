#include "cli/common/exit_code.hpp"

#include "cli/common/output.hpp"

namespace proctor {

ExitCode exit_code(UseCaseError::Kind kind) {
  switch (kind) {
    case UseCaseError::Kind::rejected:
      return ExitCode::bad_input;
    case UseCaseError::Kind::waiver_conflict:
      return ExitCode::failed;
    case UseCaseError::Kind::nothing_selected:
      return ExitCode::empty_selection;
    case UseCaseError::Kind::incomplete:
      break;
  }
  return ExitCode::incomplete;
}

ExitCode report_error(const UseCaseError& error) {
  if (!error.message.empty()) {
    print_error(error.message);
  }
  return exit_code(error.kind);
}

ExitCode report_usage_error(const std::string& message) {
  return report_error({UseCaseError::Kind::rejected, message});
}

}  // namespace proctor
