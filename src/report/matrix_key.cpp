#include "report/matrix_key.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Returns nothing if a range is malformed or lies outside the catalog.
std::optional<std::vector<std::string>> stages_in_ranges(std::string_view ranges, const Catalog& catalog) {
  std::vector<std::string> names;
  for (const std::string_view range : split(ranges, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_integer(ends.front());
    const auto last = parse_integer(ends.back());
    if (!first || !last || *first > *last || *last >= std::ssize(catalog.stages)) {
      return std::nullopt;
    }
    for (auto index = static_cast<size_t>(*first); index <= static_cast<size_t>(*last); ++index) {
      names.push_back(catalog.stages[index].name);
    }
  }
  return names;
}

// One case of an entry counts as one test, as the whole entry does, so the count alone cannot show that
// --test has narrowed a job.
std::string names_suffix(const std::vector<std::string>& names) {
  constexpr size_t k_digits = 8;
  return names.empty() ? "" : "." + sha256(join(names, "\n")).substr(0, k_digits);
}

}  // namespace

std::string to_string(const MatrixKey& key) {
  std::vector<std::string> ranges;
  for (const size_t first : key.stages) {
    if (first > 0 && key.stages.contains(first - 1)) {
      continue;
    }
    size_t last = first;
    while (key.stages.contains(last + 1)) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::format("{}:{}{}:{}:{}", join(ranges, ","), key.tests, names_suffix(key.names),
                     key.full ? "full" : "partial", key.id);
}

Result<MatrixInfo> read_matrix_key(const std::string& text, const Plan& plan,
                                   const std::vector<std::string>& names) {
  const auto parts = split(text, ':');
  const bool has_shape = parts.size() == 4 && (parts[2] == "full" || parts[2] == "partial");
  const auto stages = has_shape ? stages_in_ranges(parts[0], *plan.catalog) : std::nullopt;
  const std::string_view count = has_shape ? parts[1].substr(0, parts[1].find('.')) : "";
  const auto planned = parse_integer(count);
  if (!stages || !planned) {
    return fail(ErrorKind::invalid_input,
                fmt::format("'{}' does not fit this checkout; take the job's arguments from 'proctor plan "
                            "--format github-matrix' on the same commit",
                            text));
  }
  const bool is_planned_job = std::ranges::any_of(plan.stages, [&](const PlannedStage& stage) {
    return !stage.only_needed && std::ssize(stage.tests) >= *planned &&
           std::ranges::find(*stages, stage.name) != stages->end();
  });
  if (!is_planned_job || parts[1].substr(count.size()) != names_suffix(names)) {
    return fail(ErrorKind::invalid_input,
                "this is not the job that the matrix planned; check out the same commit and keep the job's "
                "selection, or leave out --matrix");
  }
  return MatrixInfo{std::string(parts[3]), *stages, parts[2] == "full"};
}

}  // namespace proctor
