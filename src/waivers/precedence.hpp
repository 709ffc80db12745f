#pragma once

#include "waivers/merge.hpp"

namespace proctor {

// Among the lines for one test, the last in scope wins, so their order has a meaning. This reorders them as a
// three-way merge of their order requires. If each side added one of two lines, the scoped line goes last,
// whichever side is `ours`.
void keep_precedence(MergedWaivers& merged, const Waivers& base, const Waivers& ours, const Waivers& theirs);

}  // namespace proctor
