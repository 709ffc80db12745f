#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "record/observation.hpp"

namespace proctor {

// Observes a thread of its own, and every process that this thread starts. What this program reads there on a
// test's behalf, as in a search of PATH, therefore counts like what the test reads.
//
// When the observer is destroyed or this program dies, the calls of any remaining process fail. None waits.
class Observer {
 public:
  // The error's message is a doubt.
  static Result<std::unique_ptr<Observer>> start(const ObservedCheckout& checkout);
  virtual ~Observer() = default;

  // Calls `work` on the observed thread, and waits for it.
  virtual void run(const std::function<void()>& work) = 0;
  // Like `run`, but neither `work` nor its processes are observed or restricted. `run`'s work may call it.
  virtual void run_unobserved(const std::function<void()>& work) = 0;
  virtual void add_doubt(std::string doubt) = 0;
  // Forgets a file that has only been examined so far.
  virtual void forget_examined(const std::string& absolute_path) = 0;
  virtual ObservedAccess observation() const = 0;
  // How many calls a signal has interrupted while they waited for the observer.
  virtual size_t interrupted_calls() const = 0;
  // True if a program such as sudo has run without its privileges, which it would have had unobserved.
  virtual bool has_withheld_privileges() const = 0;
};

}  // namespace proctor
