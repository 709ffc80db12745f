#pragma once

// The nesting of Groovy source: its brackets, and the conditions and loops around its statements.

#include <vector>

#include "catalog/source.hpp"
#include "trtllm/groovy_tokens.hpp"

namespace proctor {

// For each token, the keyword of the innermost condition or loop whose body holds it, or null.
std::vector<const GroovyToken*> enclosing_controls(const std::vector<GroovyToken>& tokens);

// Warns of each string or comment that is not closed. If there is none, warns of the first bracket that has
// no partner.
void warn_of_syntax(const std::vector<GroovyToken>& tokens, const Source& source, Diagnostics& diagnostics);

}  // namespace proctor
