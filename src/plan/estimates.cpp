#include "plan/estimates.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

// Only the keys of cases count, because the key of a wider entry would count its cases a second time.
std::optional<Seconds> sum_of_cases(const Durations& durations, const std::string& target) {
  const auto& all = durations.by_test();
  const std::string prefix = target == "." ? "" : target;
  std::optional<Seconds> sum;
  for (auto key = all.lower_bound(prefix); key != all.end() && key->first.starts_with(prefix); ++key) {
    if (contains(key->first, "::") && lies_within(key->first, target)) {
      sum = sum.value_or(Seconds(0)) + key->second;
    }
  }
  return sum;
}

std::optional<Seconds> estimate_of_target(const Durations& durations, const std::string& target,
                                          const std::string& dir) {
  std::string folder = dir == "." ? dir : std::filesystem::path(dir + "/").lexically_normal().string();
  // The longest prefix comes first, since a bare name may also be that of another folder's file.
  for (; folder.ends_with('/') && folder != "./"; folder.erase(0, folder.find('/') + 1)) {
    if (const auto sum =
            sum_of_cases(durations, target == "." ? folder.substr(0, folder.size() - 1) : folder + target)) {
      return sum;
    }
  }
  return sum_of_cases(durations, target);
}

}  // namespace

std::optional<Seconds> estimate_of(const Durations& durations, const std::string& entry,
                                   const Runner& runner) {
  std::optional<Seconds> total = durations.of(entry);
  if (total || !runner.kind.has_node_ids || durations.by_test().empty()) {
    return total;
  }
  for (const std::string& target : parse_pytest_entry(entry).value_or(PytestEntry{}).targets) {
    if (const auto part = estimate_of_target(durations, target, runner.dir)) {
      total = total.value_or(Seconds(0)) + *part;
    }
  }
  return total;
}

}  // namespace proctor
