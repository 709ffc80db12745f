#pragma once

#include "base/result.hpp"

namespace proctor {

// The host's end of a link, `proctor-agent __link`. It talks to the controller through its standard input and
// output, and returns when the connection ends. It keeps nothing that a later connection would need.
Result<> serve_link();

}  // namespace proctor
