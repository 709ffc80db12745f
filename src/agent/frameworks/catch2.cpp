#include "agent/frameworks/catch2.hpp"

#include "agent/frameworks/test_binary.hpp"
#include "agent/frameworks/test_process.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

constexpr int k_catch2_all_skipped_code = 4;

std::string catch2_escaped(const std::string& name) {
  std::string escaped;
  for (const char c : name) {
    escaped += contains("\\,[]\"~", {&c, 1}) ? std::string{'\\', c} : std::string{c};
  }
  return escaped;
}

// Catch2 ignores case, and takes a star at either end as a wildcard even when it is escaped.
bool catch2_selects(const std::string& name, const std::string& other) {
  const std::string hidden = replace_all(name, "*", "\n");
  std::string pattern = hidden;
  for (const size_t end : {size_t{0}, pattern.size() - 1}) {
    pattern[end] = pattern[end] == '\n' ? '*' : pattern[end];
  }
  return wildcard_match(pattern, replace_all(other, "*", "\n"), Case::ignored);
}

class Catch2Framework final : public BinaryFramework {
 public:
  RunnerKind kind() const override { return {"catch2"}; }

  std::optional<std::vector<std::string>> list_tests(const Query& query) const override {
    // The pattern includes hidden tests. The first option is Catch2 2's, and Catch2 3 refuses it.
    Captured listing = query({"--list-test-names-only", "*"});
    if (listing.status && contains(listing.err, "list-test-names-only")) {
      listing = query({"--list-tests", "--verbosity", "quiet", "*"});
    }
    // Catch2 2 exits with the number of names, so any exit code is accepted.
    const bool listed = listing.status && listing.status->signal == 0 && !listing.out.empty();
    return listed ? std::optional(parse_catch2_listing(listing.out)) : std::nullopt;
  }

  Attempt run_binary(Supervisor& supervisor, const TestRequest& request,
                     const BinaryRun& run) const override {
    auto arguments = run.name.empty() ? std::vector<std::string>{} : catch2_selection(run.name, run.known);
    arguments.insert(arguments.end(), {"--reporter", "console"});
    Catch2Output output;
    supervisor.log().observe_lines([&](std::string_view line) { output.read(line); });
    const auto unfinished = run_until_exit(supervisor, request, with_words(run.command, arguments));
    supervisor.log().observe_lines({});
    return unfinished ? *unfinished
                      : judge_catch2(supervisor.status(), output, supervisor.log().skip_reason());
  }
};

}  // namespace

std::vector<std::string> parse_catch2_listing(std::string_view output) {
  std::vector<std::string> names;
  for (const std::string_view line : lines(output)) {
    const bool quoted = line.starts_with("\"#") && line.ends_with('"');
    if (!trim(line).empty()) {
      names.emplace_back(trim(quoted ? line.substr(1, line.size() - 2) : line));
    }
  }
  return names;
}

std::vector<std::string> catch2_selection(const std::string& name, const std::vector<std::string>& known) {
  // The leading space keeps a name that starts with '-' from being read as an option.
  std::vector<std::string> words{(name.starts_with('-') ? " " : "") + catch2_escaped(name)};
  for (const std::string& other : known) {
    if (catch2_selects(name, other) && !catch2_selects(other, name)) {
      words.push_back("~" + catch2_escaped(other));
    }
  }
  return words;
}

void Catch2Output::read(std::string_view line) {
  if (line.starts_with("All tests passed (") || line.starts_with("test cases: ")) {
    totals = line;
  } else if (line.ends_with(": FAILED:")) {
    has_failure = true;
  }
}

Attempt judge_catch2(ExitStatus status, const Catch2Output& output, const std::string& skip_reason) {
  const std::string totals = replace_all(output.totals, "failed as expected", "");
  if (totals.empty()) {
    // Catch2 2 exits with the number of failed assertions, which may happen to be 77.
    const bool skipped = status.is(k_skip_code) && !output.has_failure;
    return skipped ? judge_exit(status, skip_reason) : judge_early_exit(status);
  }
  const bool only_skips =
      contains(totals, "skipped") && !contains(totals, "passed") && !contains(totals, "failed");
  if (only_skips && (status.is(0) || status.is(k_catch2_all_skipped_code))) {
    return {.outcome = Outcome::skipped, .reason = "the test skipped itself"};
  }
  if (status.is(0) && !contains(totals, "failed")) {
    return {.outcome = Outcome::passed};
  }
  return {.outcome = Outcome::failed,
          .reason = status.is(0) ? "Catch2 reported a failure" : to_string(status)};
}

const Framework& catch2_framework() {
  static const Catch2Framework framework;
  return framework;
}

}  // namespace proctor
