#pragma once

// A floor or a change rule with a pattern that matches nothing would silently stop guarding anything.

#include <string>

#include "catalog/catalog.hpp"

namespace proctor {

// Reports each floor whose `test` matches no entry or step, or whose `gpu` matches no GPU type.
void check_floor_patterns(const Catalog& catalog, Diagnostics& diagnostics);
// Reports each stage pattern of a change rule that matches no stage.
void check_change_patterns(const Catalog& catalog, Diagnostics& diagnostics);

bool matches_some_stage(const Catalog& catalog, const std::string& pattern);
// Returns the error message for a change rule's pattern that matches no stage.
std::string explain_dead_stage_pattern(const Catalog& catalog, const std::string& pattern);
// Returns the end of a message about a pattern that matches no stage, such as "; did you mean 'a'?".
std::string stage_hint(const Catalog& catalog, const std::string& pattern);

}  // namespace proctor
