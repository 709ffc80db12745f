#pragma once

// The commands that answer questions about the project's files and this machine.

#include <optional>
#include <string>
#include <vector>

#include "executor/executors.hpp"
#include "options/shared_options.hpp"

namespace proctor {

struct ListRequest {
  std::optional<std::string> context;  // a list's name
  std::optional<std::string> match;    // facts, as a JSON object
  std::optional<std::string> test;
};

struct ListArguments {
  ListRequest request;
  bool json = false;
};

struct StagesRequest {
  std::optional<std::string> pattern;
  std::vector<std::string> gpu_type;
  bool here = false;
  std::optional<std::string> inventory;
};

struct StagesArguments {
  StagesRequest request;
  bool json = false;
};

struct FactsRequest {
  std::optional<std::string> inventory;
};

struct FactsArguments {
  FactsRequest request;
  bool json = false;
};

struct WhyRequest {
  std::optional<std::string> test;  // required
  bool all = false;
  std::optional<std::string> inventory;
  const ExecutorType* executor = &default_executor();
};

struct WhyArguments {
  WhyRequest request;
  bool json = false;
};

struct AffectedRequest {
  std::vector<std::string> paths;  // from the working directory
  std::optional<std::string> inventory;
  const ExecutorType* executor = &default_executor();
};

struct AffectedArguments {
  AffectedRequest request;
  bool json = false;
};

struct CheckRequest {
  bool collect = false;
  bool fix = false;
  bool strict = false;
  FindingFormat format = FindingFormat::text;
};

struct CheckArguments {
  CheckRequest request;
};

CommandSyntax syntax_of(ListArguments& arguments);
CommandSyntax syntax_of(StagesArguments& arguments);
CommandSyntax syntax_of(FactsArguments& arguments);
CommandSyntax syntax_of(WhyArguments& arguments);
CommandSyntax syntax_of(AffectedArguments& arguments);
CommandSyntax syntax_of(CheckArguments& arguments);

}  // namespace proctor
