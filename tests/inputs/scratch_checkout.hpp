#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "inputs/checkout.hpp"
#include "process/process.hpp"
#include "process/temporary_folder.hpp"

namespace proctor::testing {

// An empty git checkout in a temporary folder. Its parent is free for what must lie outside it.
class ScratchCheckout {
 public:
  explicit ScratchCheckout(const std::string& script = "true") {
    const std::string top = m_folder.path() + "/checkout";
    options = {.root = m_folder.path(), .state = m_folder.path() + "/state"};
    shell("mkdir checkout state && git init -q checkout");
    options.root = top;
    shell(script);
  }

  // Runs a script in the project's root, and returns its output. In it, `commit` commits every file.
  std::string shell(const std::string& script) const {
    const std::string prelude =
        "git() { command git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false "
        "-c protocol.file.allow=always \"$@\"; }; commit() { git add -A && git commit -qm Change; }; ";
    const auto answer = capture({{"sh", "-ec", prelude + script}, options.root}, Seconds(60)).value();
    if (!answer.succeeded()) {
      throw std::runtime_error(script + ": " + answer.err);
    }
    return answer.out;
  }

  std::unique_ptr<Checkout> read() const { return Checkout::read(options).value(); }
  InputFiles files() const { return InputFiles(read()->snapshot()); }

  CheckoutOptions options;

 private:
  TemporaryFolder m_folder =
      TemporaryFolder::create(system_temporary_folder() + "/proctor-checkout-", false).value();
};

}  // namespace proctor::testing
