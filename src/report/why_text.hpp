#pragma once

#include <string>
#include <vector>

#include "check/explain.hpp"
#include "evidence/explain_reuse.hpp"

namespace proctor {

// Says when a run includes the stage, such as "with --post-merge".
std::string what_selects(const StageDefinition& stage);

// `program` is the command that starts Proctor for this project.
std::string explanation_text(const Explanation& why, const Catalog& catalog,
                             const std::vector<std::string>& program,
                             const std::vector<StageReuse>& reuse = {});
// Shows a row for each test, with its stages and how many of them waive it.
std::string explanation_table(const std::vector<Explanation>& tests, const Catalog& catalog);
std::string explain_no_match(const TestResolver& resolver, const std::string& query);

}  // namespace proctor
