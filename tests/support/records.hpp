#pragma once

#include <string>
#include <vector>

#include "record/record.hpp"

namespace proctor::testing {

struct PlayedTest {
  std::string id;
  std::vector<Attempt> attempts;
};

Attempt pass_attempt();
Attempt fail_attempt(const std::string& error, double seconds = 1);

// A finished run of one stage, whose tests are judged by the real rules.
RunRecord played_run(RunHeader header, const std::vector<PlayedTest>& tests,
                     StageHeader stage = {.name = "H100-X-1", .group = "H100-X", .gpu = "H100", .gpus = 2});

}  // namespace proctor::testing
