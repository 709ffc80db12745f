#include "plan/shards.hpp"

#include <algorithm>
#include <queue>
#include <tuple>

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
  return known.empty() ? 1 : sum / static_cast<double>(known.size());
}

}  // namespace

std::vector<int> assign_shards(const std::vector<WeightedTest>& tests, int shards) {
  std::vector<int> assigned(tests.size(), 0);
  if (shards == 1) {
    return assigned;
  }
  struct Item {
    double weight;
    std::string function;
    size_t index;
  };
  const double mean = mean_of_known(tests);
  std::vector<Item> items;
  items.reserve(tests.size());
  for (size_t i = 0; i < tests.size(); ++i) {
    items.push_back(
        {tests[i].duration ? tests[i].duration->count() : mean, printed_function(tests[i].id), i});
  }
  std::ranges::sort(items, [&](const Item& a, const Item& b) {
    return std::tie(b.weight, a.function, tests[a.index].id) <
           std::tie(a.weight, b.function, tests[b.index].id);
  });
  using Load = std::pair<double, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int shard = 0; shard < shards; ++shard) {
    loads.emplace(0, shard);
  }
  for (const Item& item : items) {
    const auto [total, shard] = loads.top();
    loads.pop();
    assigned[item.index] = shard;
    loads.emplace(total + item.weight, shard);
  }
  return assigned;
}

}  // namespace proctor
