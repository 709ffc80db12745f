#include "check/plan_size.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "plan/ctest_entry.hpp"
#include "plan/facts.hpp"

namespace proctor {
namespace {

struct PlanSize {
  size_t tests = 0;
  size_t bytes = 0;  // of the texts that each planned test has a copy of

  void add(const PlanSize& other, size_t times) {
    tests += other.tests * times;
    bytes += other.bytes * times;
  }
  bool is_over_limit() const {
    constexpr size_t k_max_tests = 250'000;
    constexpr size_t k_max_bytes = size_t{64} << 20U;
    return tests > k_max_tests || bytes > k_max_bytes;
  }
};

bool splits_entries(const Runner& runner) {
  return runner.split != Split::none || selects_from_suite(runner.kind);
}

// True if the entry may get a share in every shard.
bool can_spread(const std::string& entry, const Runner& runner) {
  if (selects_from_suite(runner.kind)) {
    return is_open_ctest_entry(entry);
  }
  const bool is_one_file = entry.ends_with(".py") && !contains(entry, " ") && runner.split != Split::by_case;
  const bool is_one_test = contains(entry, "::") && !contains(entry.substr(0, entry.find('[')), " ");
  return runner.split != Split::none && !is_one_file && !is_one_test;
}

size_t bytes_of(const Entry& entry) {
  return entry.id.size() + entry.comment.size() + entry.reason.size();
}

size_t longest_reason(const auto& waivers, const auto& reason_of) {
  size_t longest = 0;
  for (const auto& waiver : waivers) {
    longest = std::max(longest, std::invoke(reason_of, waiver).size());
  }
  return longest;
}

// Nearly every project passes this quick test, which counts each entry in every shard of a stage.
bool is_surely_small(const Catalog& catalog) {
  const size_t reason = longest_reason(catalog.waivers.all(), &Waiver::reason);
  std::map<std::string_view, PlanSize> lists;
  for (const auto& [name, list] : catalog.lists) {
    PlanSize& size = lists[name];
    for (const Block& block : list.blocks) {
      std::ranges::for_each(block.entries, [&](const Entry& entry) {
        size.add({1, bytes_of(entry) + reason}, 1);
      });
    }
  }
  const bool may_split = std::ranges::any_of(catalog.config.project.runners, splits_entries);
  PlanSize total;
  return std::ranges::none_of(catalog.definitions, [&](const StageDefinition& stage) {
    total.add(lists[stage.list], may_split ? static_cast<size_t>(stage.shard_count()) : 1);
    return total.is_over_limit();
  });
}

}  // namespace

void limit_plan_size(Catalog& catalog, Diagnostics& diagnostics) {
  if (is_surely_small(catalog)) {
    return;
  }
  PlanSize total;
  for (const StageDefinition& stage : catalog.definitions) {
    const auto list = catalog.lists.find(stage.list);
    if (list == catalog.lists.end()) {
      continue;
    }
    for (const Entry* entry : selected_entries(list->second, stage_facts(stage))) {
      const bool may_spread = can_spread(entry->id, catalog.runner_for(entry->id, stage));
      total.add({1, bytes_of(*entry) + longest_reason(catalog.waivers.naming(entry->id), &Waiver::reason)},
                may_spread ? static_cast<size_t>(stage.shard_count()) : 1);
    }
    if (total.is_over_limit()) {
      diagnostics.error(
          stage.where,
          "the stages pass the limit of 250,000 planned tests or 64 MiB here; use fewer stages, or "
          "name folders or patterns in place of single tests");
      std::ranges::for_each(catalog.lists, [](auto& named) { named.second.blocks.clear(); });
      catalog.fully_read = false;
      return;
    }
  }
}

}  // namespace proctor
