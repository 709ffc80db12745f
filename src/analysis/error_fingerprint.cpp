#include "analysis/error_fingerprint.hpp"

#include <algorithm>
#include <array>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

bool is_path_character(char c) {
  return is_alphanumeric(c) || std::string_view("/._-+@~").find(c) != std::string_view::npos;
}

// Folders are left out, because each run has a workspace and temporary folders of its own.
std::string without_folders(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const auto length = static_cast<size_t>(std::ranges::find_if_not(text, is_path_character) - text.begin());
    const std::string_view word = text.substr(0, std::max<size_t>(length, 1));
    kept += word.starts_with('/') ? word.substr(word.rfind('/')) : word;
    text.remove_prefix(word.size());
  }
  return kept;
}

// True if the number between these two texts is a position, an id or a time, and so no part of the error
// itself.
bool is_incidental(std::string_view before, std::string_view after) {
  constexpr std::array k_counters{"line ", "rank", "rank ", "gpu ", "device ", "pid ", "pid=", "job "};
  const std::string lead = lower(before.substr(before.size() - std::min<size_t>(before.size(), 8)));
  return lead.ends_with(':') || (after.size() > 1 && after[0] == ':' && is_digit(after[1])) ||
         lead.ends_with("#-") ||  // the month and day after a year
         std::ranges::any_of(k_counters, [&](const char* counter) { return lead.ends_with(counter); });
}

// Ranks and nodes are noise in a reason, because it is chance which rank fails first and where it runs.
std::string_view without_ranks(const Attempt& attempt) {
  std::string_view reason = attempt.reason;
  if (const size_t colon = reason.find(": ");
      reason.starts_with("rank ") && colon != std::string_view::npos) {
    reason.remove_prefix(colon + 2);
  }
  return reason.substr(0, reason.find("; rank"));
}

std::string digest_of(const std::string& text) {
  constexpr size_t k_mark_digits = 12;
  return sha256(text).substr(0, k_mark_digits);
}

void sort_unique(std::vector<std::string>& texts) {
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
}

// Each digest includes the name of the case (`owner`), so that the same error in another case does not match.
void add_signature(ErrorFingerprint& fingerprint, const std::string& owner, const Signature& signature) {
  for (const std::string& mark : signature.marks) {
    fingerprint.marks.push_back(digest_of(owner + '\n' + mark));
  }
  if (signature.vague) {
    fingerprint.outputs.push_back(digest_of(owner + '\n' + signature.output));
    fingerprint.unclear = fingerprint.unclear || signature.output.empty();
  }
}

void add_attempt(ErrorFingerprint& fingerprint, const Attempt& failure) {
  bool has_cases = false;
  for (const CaseResult& result : failure.cases) {
    if (is_failure(result.outcome) ||
        (result.outcome == Outcome::unstable && failure.outcome == Outcome::unstable)) {
      has_cases = true;
      fingerprint.marks.push_back(digest_of(result.id + '\n' + without_noise(result.reason)));
      add_signature(fingerprint, result.id, result.signature.value_or(Signature{}));
      if (failure.ran) {
        fingerprint.cases.push_back(result.id);
      }
    }
  }
  if (has_cases && failure.ran) {
    return;
  }
  Signature signature = failure.signature.value_or(Signature{});
  // If the test could not start, Proctor's own reason identifies the failure, so it is not vague.
  signature.vague = signature.vague && !has_cases && (failure.ran || !failure.error.empty());
  add_signature(fingerprint, "", signature);
  if (!has_cases) {
    fingerprint.marks.insert(fingerprint.marks.end(),
                             {mark_of(without_ranks(failure)), mark_of(failure.error)});
    fingerprint.cases.insert(fingerprint.cases.end(), signature.tests.begin(), signature.tests.end());
  }
}

}  // namespace

std::string describe_failure(const Attempt& attempt) {
  return attempt.error.empty() || attempt.error == attempt.reason ? attempt.reason
                                                                  : attempt.reason + ": " + attempt.error;
}

std::string without_noise(std::string_view text) {
  constexpr size_t k_longest_meaningful = 3;
  const std::string plain = without_folders(trim(text));
  std::string kept;
  for (std::string_view rest = plain; !rest.empty();) {
    size_t length = 0;
    while (is_digit(rest[0]) && length < rest.size() &&
           (is_alphanumeric(rest[length]) ||
            (rest[length] == '.' && length + 1 < rest.size() && is_digit(rest[length + 1])))) {
      ++length;
    }
    const std::string_view word = rest.substr(0, std::max<size_t>(length, 1));
    rest.remove_prefix(word.size());
    const bool is_noise =
        length > 0 && (length > k_longest_meaningful || contains(word, ".") || word.ends_with('s') ||
                       rest.starts_with(" ms") || is_incidental(kept, rest));
    kept += is_noise ? "#" : word;
  }
  return kept;
}

std::string mark_of(std::string_view text) {
  return digest_of(without_noise(text));
}

ErrorFingerprint error_fingerprint(const std::vector<const Attempt*>& failures) {
  ErrorFingerprint fingerprint{describe_failure(*failures.back())};
  for (const Attempt* failure : failures) {
    add_attempt(fingerprint, *failure);
  }
  sort_unique(fingerprint.cases);
  sort_unique(fingerprint.marks);
  sort_unique(fingerprint.outputs);
  return fingerprint;
}

ErrorFingerprint merge_errors(const ErrorFingerprint& earlier, ErrorFingerprint later) {
  for (const auto list : {&ErrorFingerprint::cases, &ErrorFingerprint::marks, &ErrorFingerprint::outputs}) {
    (later.*list).insert((later.*list).end(), (earlier.*list).begin(), (earlier.*list).end());
    sort_unique(later.*list);
  }
  later.unclear = later.unclear || earlier.unclear;
  return later;
}

Similarity compare_errors(const ErrorFingerprint& here, const ErrorFingerprint& there) {
  if (!there.cases.empty() && !std::ranges::includes(there.cases, here.cases)) {
    return Similarity::other_cases;
  }
  if (!std::ranges::includes(there.marks, here.marks)) {
    return Similarity::other_error;
  }
  return here.unclear || !std::ranges::includes(there.outputs, here.outputs) ? Similarity::unclear
                                                                             : Similarity::same_error;
}

}  // namespace proctor
