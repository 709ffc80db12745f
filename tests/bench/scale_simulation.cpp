// Plans and schedules a run on a fake cluster with a fake clock, for scaling.py.
// usage: scale_simulation shards|stages HOSTS TESTS

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <random>
#include <set>
#include <string>

#include "support/cluster_scene.hpp"

namespace proctor::testing {
namespace {

// Jobs start together once the last one has been submitted, so that all hosts are in use at once.
constexpr Seconds k_queue_wait{80};
constexpr size_t k_tests_per_flaky_one = 100;

std::string test_name(size_t number) {
  return fmt::format("test{}", number);
}

// One stage whose shards share their work.
Files in_shards(size_t hosts, size_t tests) {
  Files files{.stages = fmt::format("- {{name: H100-X, list: plain, shards: {}}}", hosts)};
  for (size_t test = 0; test < tests; ++test) {
    files.plain += test_name(test) + "\n";
  }
  return files;
}

// A stage and a list for each host.
Files in_stages(size_t hosts, size_t tests) {
  Files files;
  for (size_t host = 0; host < hosts; ++host) {
    files.stages += fmt::format("- {{name: H100-X{0}, list: list{0}}}\n", host);
    files.lists += fmt::format("list{}:\n- condition: {{}}\n  tests:\n", host);
    for (size_t test = host; test < tests; test += hosts) {
      files.lists += "  - " + test_name(test) + "\n";
    }
  }
  return files;
}

void simulate(Files files, size_t tests) {
  files.config = "retry: {times: 1}";
  ClusterScene scene(files);
  std::minstd_rand random(1);
  for (size_t test = 0; test < tests; ++test) {
    scene.cluster.times_by_test[test_name(test)] = Seconds(std::uniform_real_distribution(0.5, 3.0)(random));
  }
  std::set<std::string> hosts;
  scene.cluster.on_submit = [](FakeCluster::Job& job) { job.starts_at = k_queue_wait; };
  scene.cluster.outcome = [&](const FakeCluster::Job& job, const TestRequest& test) {
    hosts.insert(job.request.name);
    const bool is_flaky = std::hash<std::string>()(test.id) % k_tests_per_flaky_one == 0;
    return is_flaky && test.attempt_id.number == 1 ? Outcome::failed : Outcome::passed;
  };
  scene.run();
  auto tally = scene.ledger.record().tally();
  fmt::print(R"({{"hosts": {}, "passed": {}, "flaky": {}, "simulated_s": {}}})"
             "\n",
             hosts.size(), tally[Outcome::passed], tally[Outcome::flaky], scene.clock.now().count());
}

}  // namespace
}  // namespace proctor::testing

int main(int count, char** words) try {
  using namespace proctor::testing;
  const Names arguments(words, words + count);
  const size_t hosts = std::stoul(arguments.at(2));
  const size_t tests = std::stoul(arguments.at(3));
  simulate(arguments.at(1) == "shards" ? in_shards(hosts, tests) : in_stages(hosts, tests), tests);
} catch (const std::exception& error) {
  fmt::print(stderr, "scale_simulation: {}\n", error.what());
  return 2;
}
