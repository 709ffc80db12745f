#pragma once

#include <string>
#include <vector>

#include "app/run_observer.hpp"

namespace proctor::testing {

// Keeps a log of the calls, and the text of all diagnostics.
class FakeRunObserver final : public RunObserver, private Listener {
 public:
  void on_diagnostics(const Diagnostics& reported) override {
    log.emplace_back("diagnostics");
    diagnostics += reported.text();
  }
  void on_selection(const Plan& /*plan*/) override { log.emplace_back("selection"); }
  void on_note(const std::string& line) override { log.push_back("note: " + line); }
  Listener& on_run_start() override {
    log.emplace_back("start");
    return *this;
  }
  void on_run_end() override { log.emplace_back("end"); }

  std::vector<std::string> log;
  std::string diagnostics;

 private:
  void on_event(const Event& /*event*/, const RunRecord& /*record*/) override { log.emplace_back("event"); }
};

}  // namespace proctor::testing
