#pragma once

// Divides the cases of a pytest entry into parts and shards, and recognises them in another process, where
// their ids may differ.

#include <string>
#include <vector>

#include "agent/protocol.hpp"

namespace proctor {

// True if the case, or the file or folder that could not be collected, is in the request's shard and part.
bool is_requested_case(const TestRequest& request, const std::string& id);

// Returns the parts that these cases form, in their order. Each part is one name: a file's, or with
// `split: case` a case's. `ids_elsewhere` are the ids that another process collected. If a function's ids
// differ there, its cases stay together in a part that has the function's name.
std::vector<std::vector<std::string>> pytest_parts(Split split, const std::vector<std::string>& ids,
                                                   const std::vector<std::string>& ids_elsewhere);

// Returns, for each `wanted` one of the ids `before`, its id among those collected `now`, or "" if it is
// gone. A case keeps its id if that still exists. The other cases of a function are paired in their order.
std::vector<std::string> current_case_ids(const std::vector<std::string>& wanted,
                                          const std::vector<std::string>& before,
                                          const std::vector<std::string>& now);

}  // namespace proctor
