#pragma once

#include "waivers/merge.hpp"

namespace proctor {

// Of one test's lines the last in scope wins, so their order is content and merges three ways too. Where
// each side brought one of two lines, the scoped one goes last, whichever side is ours.
void keep_precedence(MergedWaivers& merged, const Waivers& base, const Waivers& ours, const Waivers& theirs);

}  // namespace proctor
