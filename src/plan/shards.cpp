#include "plan/shards.hpp"

#include <algorithm>
#include <queue>
#include <span>
#include <tuple>

#include "base/digest.hpp"
#include "catalog/conventions.hpp"

namespace proctor {
namespace {

// pytest-split breaks ties by the text that pytest prints for a test, `<Function NAME>`. Using the same key
// gives the same shards.
std::string printed_function(const std::string& id) {
  if (id.starts_with(k_unittest_prefix)) {
    return std::string(k_unittest_wrapper_function) + "[" + id + "]>";
  }
  const size_t separator = id.rfind("::", id.find('['));
  return (separator == std::string::npos ? id : id.substr(separator + 2)) + ">";
}

// The durations are summed in sorted order, so that rounding does not depend on the list's order.
double mean_of_known(const std::vector<WeightedTest>& tests) {
  std::vector<double> known;
  for (const WeightedTest& test : tests) {
    if (test.duration) {
      known.push_back(test.duration->count());
    }
  }
  std::ranges::sort(known);
  double sum = 0;
  for (const double seconds : known) {
    sum += seconds;
  }
  return sum == 0 ? 1 : sum / static_cast<double>(known.size());
}

struct ShardItem {
  double weight;
  std::string function;
  size_t index;
};

// Gives each item in turn to the shard with the smallest total. The totals begin at `start`.
void deal(std::span<const ShardItem> items, const std::vector<double>& start, std::vector<int>& assigned) {
  using Load = std::pair<double, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (const double total : start) {
    loads.emplace(total, static_cast<int>(loads.size()));
  }
  for (const ShardItem& item : items) {
    const auto [total, shard] = loads.top();
    loads.pop();
    assigned[item.index] = shard;
    loads.emplace(total + item.weight, shard);
  }
}

}  // namespace

std::vector<int> assign_shards(const std::vector<WeightedTest>& tests, int shards) {
  std::vector<int> assigned(tests.size(), 0);
  if (shards == 1) {
    return assigned;
  }
  const double mean = mean_of_known(tests);
  std::vector<ShardItem> items;
  items.reserve(tests.size());
  for (size_t i = 0; i < tests.size(); ++i) {
    items.push_back(
        {tests[i].duration ? tests[i].duration->count() : mean, printed_function(tests[i].id), i});
  }
  std::ranges::sort(items, [&](const ShardItem& a, const ShardItem& b) {
    return std::tie(b.weight, a.function, tests[a.index].id) <
           std::tie(a.weight, b.function, tests[b.index].id);
  });
  const auto weightless = std::ranges::find(items, 0.0, &ShardItem::weight);
  std::vector<double> counts(static_cast<size_t>(shards));
  deal({items.begin(), weightless}, counts, assigned);
  // A test of zero seconds changes no total, so all such tests would go to one shard.
  for (const ShardItem& item : std::span(items.begin(), weightless)) {
    ++counts[static_cast<size_t>(assigned[item.index])];
  }
  std::for_each(weightless, items.end(), [](ShardItem& item) { item.weight = 1; });
  deal({weightless, items.end()}, counts, assigned);
  return assigned;
}

int shard_by_name(const std::string& name, int shards) {
  constexpr size_t k_digits = 7;
  constexpr int k_hexadecimal = 16;
  return std::stoi(sha256(name).substr(0, k_digits), nullptr, k_hexadecimal) % shards;
}

}  // namespace proctor
