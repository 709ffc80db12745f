#pragma once

#include <string>

#include "base/result.hpp"

namespace proctor {

// Copies one consistent state of a database to a new file. Other processes may go on writing meanwhile.
Result<> copy_database(const std::string& from, const std::string& to);

}  // namespace proctor
