#pragma once

// Works out the Groovy expressions that stage maps are made of, and runs nothing: literals, variables that
// hold them, sums, `${...}`, and `collectEntries` over a range or a list. Anything else is `unknown`.

#include <map>
#include <string>
#include <vector>

#include "trtllm/groovy_tokens.hpp"

namespace proctor {

struct GroovyValue {
  enum class Kind { unknown, null, boolean, number, text, list, map, call };

  Kind kind = Kind::unknown;
  int line = 0;
  std::string text;                // also a call's function
  long long number = 0;            // also a boolean
  std::vector<GroovyValue> items;  // a call's arguments; a map's keys and values in turn

  bool is(Kind wanted) const { return kind == wanted; }
};

// What the expressions of one file share.
struct GroovyContext {
  std::map<std::string, GroovyValue> variables;
  // Closures and ranges multiply work and memory. Once no step is left, no value can be trusted.
  size_t steps_left = 1'000'000;
};

// Reads the expression that starts at `tokens[place]`, and moves `place` past it.
GroovyValue read_groovy_value(const std::vector<GroovyToken>& tokens, size_t& place, GroovyContext& context);

}  // namespace proctor
