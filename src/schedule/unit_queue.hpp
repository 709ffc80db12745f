#pragma once

#include <optional>
#include <set>
#include <vector>

#include "plan/plan.hpp"
#include "record/events.hpp"
#include "schedule/packer.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// The plan's tests as the Packer's jobs, and which of them suit a worker that lives on.
class TestQueue {
 public:
  TestQueue(const Plan& plan, const Allocator& allocator, Capacity capacity);

  Packer& packer() { return m_packer; }
  size_t job_of(TestRef test) const { return m_job_of[test.stage][test.test]; }
  TestRef test_of(size_t job) const { return m_items[job].test; }
  // Whether enough GPUs suit the test on which no waiver skips it.
  bool has_devices(TestRef test) const;

  // A job that wants a `fresh` process is never handed to a worker that has run something else.
  void enqueue(size_t job, bool fresh);
  void dequeue(size_t job);

  // The waiting job that the worker of `running` should do next: of the same class, else file, else
  // stage, so that fixtures stay alive. Nothing when the worker should make way. Never one of `done`.
  std::optional<size_t> successor(const Packer::Start& running, const std::set<size_t>& done, Seconds now,
                                  const Devices& withheld);

 private:
  struct Item {
    TestRef test;
    std::vector<size_t> families;  // closest first; none for a test with a process of its own
    bool urgent = false;
  };
  struct Layout;

  TestQueue(Layout layout, Capacity capacity);
  static Layout lay_out(const Plan& plan, const Allocator& allocator, Capacity capacity);

  std::vector<Item> m_items;
  std::vector<std::vector<size_t>> m_job_of;
  std::vector<std::set<size_t>> m_families;
  Packer m_packer;
};

}  // namespace proctor
