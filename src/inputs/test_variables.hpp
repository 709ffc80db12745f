#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "catalog/catalog.hpp"

namespace proctor {

// The variables that are inputs of a runner's tests: those that match `patterns`, and those that steer a test
// framework. Each one that the tests would see is mapped to a digest of its value, so no secret is stored.
std::map<std::string, std::string> input_variables(const std::set<std::string>& patterns,
                                                   const std::string& root, const Config& config,
                                                   const StageDefinition& stage, const Runner& runner);

// Takes the root's path out of a text, so that a checkout in another folder gives the same text.
std::string without_root(std::string_view text, const std::string& root);

}  // namespace proctor
