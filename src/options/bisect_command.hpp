#pragma once

#include <optional>
#include <string>

#include "options/run_options.hpp"

namespace proctor {

struct BisectRequest {
  std::optional<std::string> test;  // required, like `good`
  std::optional<std::string> good;
  std::optional<std::string> bad;
  std::optional<int> confirmations;
  RunOptions options;
  LocalOptions local;
  std::optional<int> jobs;
};

struct BisectArguments {
  BisectRequest request;
  bool json = false;
};

CommandSyntax syntax_of(BisectArguments& arguments);

}  // namespace proctor
