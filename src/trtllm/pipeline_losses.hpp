#pragma once

// Warnings about how the pipeline starts its tests, for what the imported runners do not do.

#include "catalog/source.hpp"

namespace proctor {

// Warns at the first line that uses each known feature. The source's name is its path in the checkout.
void warn_of_lost_features(const Source& source, Diagnostics& diagnostics);

// Warns of each pytest option in the pipeline's command line that is neither imported nor replaced by
// Proctor's own work, and of the variables that the runners do not set.
void warn_of_lost_pytest_words(const Source& pipeline, Diagnostics& diagnostics);

}  // namespace proctor
