#include "analysis/error_fingerprint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "analysis/measured_values.hpp"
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

template <typename T>
void sort_unique(std::vector<T>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

void add_measurement(ErrorFingerprint& fingerprint, const std::string& owner,
                     const std::optional<Measurement>& measurement) {
  if (measurement) {
    fingerprint.measurements.push_back({digest_of(owner + '\n' + measurement->mark), measurement->values});
  }
}

// An error may name a metric without stating its value, as in "accuracy is too low".
void add_named_metrics(ErrorFingerprint& fingerprint, const Attempt& failure) {
  const std::string error = lower(describe_failure(failure));
  for (const Metric& metric : failure.metrics) {
    if (std::isfinite(metric.value) && contains(error, lower(metric.name))) {
      fingerprint.measurements.push_back({digest_of("metric " + metric.name), {metric.value}});
    }
  }
}

// A failure that an earlier release stored may lack a measurement. It then cannot show that the error is the
// same.
Similarity compare_measurements(const std::vector<Measurement>& here, const std::vector<Measurement>& there) {
  Similarity result = Similarity::same_error;
  for (const Measurement& measurement : here) {
    const auto [first, last] =
        std::equal_range(there.begin(), there.end(), measurement,
                         [](const Measurement& a, const Measurement& b) { return a.mark < b.mark; });
    if (first == last) {
      result = Similarity::unclear;
    } else if (std::none_of(first, last, [&](const Measurement& other) {
                 return values_are_close(measurement.values, other.values);
               })) {
      return Similarity::other_error;
    }
  }
  return result;
}

// Each digest includes the name of the case (`owner`), so that the same error in another case does not match.
void add_signature(ErrorFingerprint& fingerprint, const std::string& owner, const Signature& signature) {
  for (const std::string& mark : signature.marks) {
    fingerprint.marks.push_back(digest_of(owner + '\n' + mark));
  }
  for (const Measurement& measurement : signature.measurements) {
    add_measurement(fingerprint, owner, measurement);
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
      add_measurement(fingerprint, result.id, measurement_of(result.reason));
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
    add_measurement(fingerprint, "", measurement_of(without_ranks(failure)));
    add_measurement(fingerprint, "", measurement_of(failure.error));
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

std::optional<Measurement> measurement_of(std::string_view text) {
  constexpr size_t k_most_values = 1000;
  MeasuredValues measured = measured_values(text);
  if (measured.values.empty() && measured.codes.empty()) {
    return std::nullopt;
  }
  // Values that are too many to keep become part of the digest, so they must match exactly.
  if (measured.values.size() > k_most_values) {
    for (const double value : std::exchange(measured.values, {})) {
      measured.codes += fmt::format("{} ", value);
    }
  }
  return Measurement{digest_of(without_noise(text) + '\n' + measured.codes), std::move(measured.values)};
}

size_t ErrorGrouping::group_of(std::string_view error) {
  // Tests that run out of memory share a cause, whatever size each of them asked for.
  MeasuredValues measured =
      contains(lower(error), "out of memory") ? MeasuredValues{} : measured_values(error);
  std::string key = without_noise(error) + '\n' + measured.codes;
  for (auto [group, end] = m_groups.equal_range(key); group != end; ++group) {
    if (values_are_close(m_values[group->second], measured.values)) {
      return group->second;
    }
  }
  m_values.push_back(std::move(measured.values));
  return m_groups.emplace(std::move(key), m_values.size() - 1)->second;
}

ErrorFingerprint error_fingerprint(const std::vector<const Attempt*>& failures) {
  ErrorFingerprint fingerprint{describe_failure(*failures.back())};
  for (const Attempt* failure : failures) {
    add_attempt(fingerprint, *failure);
    add_named_metrics(fingerprint, *failure);
  }
  sort_unique(fingerprint.measurements);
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
  later.measurements.insert(later.measurements.end(), earlier.measurements.begin(),
                            earlier.measurements.end());
  sort_unique(later.measurements);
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
  const Similarity by_values = compare_measurements(here.measurements, there.measurements);
  const bool is_unclear = here.unclear || !std::ranges::includes(there.outputs, here.outputs);
  return is_unclear && by_values == Similarity::same_error ? Similarity::unclear : by_values;
}

}  // namespace proctor
