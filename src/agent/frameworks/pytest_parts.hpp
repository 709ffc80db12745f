#pragma once

// Divides the cases of a pytest entry into parts and shards, and recognises them in another process, where
// their ids may differ.

#include <map>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "catalog/resource_match.hpp"

namespace proctor {

// The xdist_group of each case that has one.
using CaseGroups = std::map<std::string, std::string>;

// The cases that a request asks for: those of its part, or else those of its shard. The files, or with
// `split: case` the functions, that share an xdist_group are in the same shard.
class RequestedCases {
 public:
  RequestedCases(const TestRequest& request, const CaseGroups& groups);

  // `id` may also be a file or folder that could not be collected.
  bool contains(const std::string& id) const;

 private:
  const TestRequest& m_request;
  std::map<std::string, std::string> m_representatives;
};

// Returns the parts that these cases form, in their order. A part holds the name of a file, or with
// `split: case` that of a case, and the names that an xdist_group links to it. `ids_elsewhere` are the ids
// that another process collected. If a function's ids differ there, the function's name stands for all its
// cases.
std::vector<std::vector<std::string>> pytest_parts(Split split, const std::vector<std::string>& ids,
                                                   const std::vector<std::string>& ids_elsewhere,
                                                   const CaseGroups& groups);

// Returns for each part the least that serves all of its cases. `rules` are as in TestRequest.
std::vector<GpuDemand> part_demands(const std::vector<std::vector<std::string>>& parts,
                                    const std::vector<CaseTraits>& cases,
                                    const std::vector<ResourceRule>& rules);

// Returns, for each `wanted` one of the ids `before`, its id among those collected `now`, or "" if it is
// gone. A case keeps its id if that still exists. The other cases of a function are paired in their order.
std::vector<std::string> current_case_ids(const std::vector<std::string>& wanted,
                                          const std::vector<std::string>& before,
                                          const std::vector<std::string>& now);

}  // namespace proctor
