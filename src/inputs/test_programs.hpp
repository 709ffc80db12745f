#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "inputs/checkout.hpp"
#include "process/process.hpp"

namespace proctor {

// The programs that a test would start, as they are at one moment.
struct Programs {
  // By path, which is from the project's root for a file inside it.
  std::map<std::string, std::string> digests;
  // Differs between two moments if one of the programs was written in between, even with the same content. It
  // belongs in no fingerprint.
  std::string stamp;
};

// Hashes the programs that a snapshot does not cover: those that git ignores, and those outside the checkout.
// A file is read again only after it has changed.
class TestPrograms {
 public:
  virtual ~TestPrograms() = default;

  // Covers every program or script that a word of the command names, also behind a launcher or inside
  // `sh -c`. What lies in `outputs` is left out, because the inputs of the step that makes it stand for it.
  // Fails if a program cannot be read.
  virtual Result<Programs> of(const Command& command, const std::vector<std::string>& outputs) = 0;
  // Covers the programs, libraries and test definitions in a CMake build folder, and the copies of sources
  // in it, as one digest. Files that are new in the folder count only once `forget_builds` has been called.
  virtual Result<Programs> of_build(const std::string& folder, const std::vector<std::string>& outputs) = 0;
  virtual void forget_builds() = 0;
};

// A file in a build folder is taken for a copy if one of `sources` has its name, with or without ".in".
std::unique_ptr<TestPrograms> make_test_programs(const CheckoutOptions& options,
                                                 std::shared_ptr<const Snapshot> sources = nullptr);

}  // namespace proctor
