#pragma once

#include <optional>
#include <string>

#include "app/project.hpp"
#include "base/result.hpp"
#include "catalog/catalog.hpp"
#include "record/ids.hpp"

namespace proctor {

struct BaselineQuery {
  // The target's tip, in any form that git takes. By default, it is that of the default branch.
  std::optional<std::string> commit;
  std::string branch;  // on the server, the watched branch whose passes count
  // Only runs with lower numbers count. With a fixed `commit`, this holds the baselines as a run had them.
  std::optional<RunId> before;
};

// Reads the baselines for the catalog's floors. It writes nothing, and asks neither git nor the store unless
// a floor has `regression_percent`.
Result<Baselines> read_baselines(const Project& project, const Catalog& catalog, const BaselineQuery& query);
// Gives the catalog those baselines, or reports why it cannot.
void load_baselines(const Project& project, Catalog& catalog, const BaselineQuery& query,
                    Diagnostics& diagnostics);

}  // namespace proctor
