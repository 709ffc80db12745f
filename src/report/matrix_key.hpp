#pragma once

// The value of --matrix, which tells a job of a matrix what the other jobs are. It names stages by their
// position in the catalog, because a list of names in each job could pass a CI system's limit on outputs.

#include <set>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "record/job.hpp"

namespace proctor {

struct MatrixKey {
  std::set<size_t> stages;         // indices into `Catalog::stages`
  size_t tests = 0;                // how many the plan gave this job's stage
  std::vector<std::string> names;  // the job's --test values
  bool full = false;
  std::string id;
};

// Returns a text such as "0-3,7:40:full:9f2c41d07b6e". A digest of any names follows the 40.
std::string to_string(const MatrixKey& key);

// `plan` and `names` are the job's own. Fails if the job would not run what the matrix planned for it.
Result<MatrixInfo> read_matrix_key(const std::string& text, const Plan& plan,
                                   const std::vector<std::string>& names);

}  // namespace proctor
