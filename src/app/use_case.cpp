#include "app/use_case.hpp"

#include <algorithm>

namespace proctor {

tl::unexpected<UseCaseError> reject(const Diagnostics& diagnostics) {
  const bool only_conflicts = std::ranges::all_of(diagnostics.all(), [](const Diagnostic& diagnostic) {
    return diagnostic.severity != Severity::error || diagnostic.kind == ErrorKind::conflict;
  });
  return tl::make_unexpected(
      UseCaseError{only_conflicts ? UseCaseError::Kind::waiver_conflict : UseCaseError::Kind::rejected, ""});
}

tl::unexpected<UseCaseError> reject(std::string message) {
  return tl::make_unexpected(UseCaseError{UseCaseError::Kind::rejected, std::move(message)});
}

tl::unexpected<UseCaseError> nothing_selected(std::string message) {
  return tl::make_unexpected(UseCaseError{UseCaseError::Kind::nothing_selected, std::move(message)});
}

tl::unexpected<UseCaseError> left_incomplete(const Error& error) {
  return tl::make_unexpected(UseCaseError{UseCaseError::Kind::incomplete, error.message});
}

}  // namespace proctor
