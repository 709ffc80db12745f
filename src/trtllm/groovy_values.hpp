#pragma once

// Evaluates the Groovy expressions that stage maps are made of, without running any code: literals, variables
// that hold them, sums, `${...}`, and `collectEntries` over a range or a list. Anything else is `unknown`.

#include <map>
#include <string>
#include <vector>

#include "trtllm/groovy_tokens.hpp"

namespace proctor {

struct GroovyValue {
  enum class Kind { unknown, null, boolean, number, text, list, map, call };

  Kind kind = Kind::unknown;
  int line = 0;
  std::string text;      // for a call, the function's name
  long long number = 0;  // for a boolean, 0 or 1
  // Holds a list's items, a call's arguments, or a map's alternating keys and values.
  std::vector<GroovyValue> items;

  bool is(Kind wanted) const { return kind == wanted; }
};

// The state that all expressions of one file share.
struct GroovyContext {
  std::map<std::string, GroovyValue> variables;
  // Limits the time and memory that nested closures and ranges can take. Once it is 0, every value is
  // unknown.
  size_t steps_left = 1'000'000;
};

// Reads the expression that starts at `tokens[position]`, and moves `position` past it.
GroovyValue read_groovy_value(const std::vector<GroovyToken>& tokens, size_t& position,
                              GroovyContext& context);

}  // namespace proctor
