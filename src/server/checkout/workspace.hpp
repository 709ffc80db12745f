#pragma once

// A run's folder, and who its tests run as.

#include <string>
#include <vector>

#include "server/state/server_config.hpp"

namespace proctor {

// The part that tests see. Slurm's journals and its copy of Proctor lie beside it.
std::string shown_in(const std::string& folder);
std::string checkout_in(const std::string& folder);

// Takes the place of whatever is there.
Result<> make_workspace(const std::string& folder);
// Whatever permissions the tests have left in it.
Result<> remove_workspace(const std::string& folder);

// Empty when tests run as the server does.
std::string test_user(const TestConfinement& tests, int slot);
// The words that start a test's command as the operator wants it; none when nothing is configured.
Result<std::vector<std::string>> jail_words(const TestConfinement& tests, int slot,
                                            const std::string& folder);
// Gives the checkout to the user. From then on the server must not trust it, nor run git in it.
Result<> hand_over(const std::string& folder, const std::string& user);

// The variables of this process that runs may not inherit.
std::vector<std::string> withheld_variables(const TestConfinement& tests);

}  // namespace proctor
