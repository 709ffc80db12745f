#pragma once

#include <optional>
#include <string>

#include "app/planning.hpp"
#include "server/checkout/mirror.hpp"
#include "server/checkout/review.hpp"

namespace proctor {

struct Preparation {
  Project project;
  Diagnostics diagnostics;
  std::optional<Planning> planning;  // none after errors
  Review review;
};

struct Site {
  std::string folder;  // must not exist yet
  // For a checkout whose code will run; none for one that is only read.
  std::optional<std::vector<std::string>> jail;
};

// Checks the revision out at SITE/checkout and plans it against its target. Fails only when git does.
Result<Preparation> prepare(const ServerConfig& config, const Repository& repository, const Mirror& mirror,
                            const Revision& revision, const RunOptions& options, const Site& site);

}  // namespace proctor
