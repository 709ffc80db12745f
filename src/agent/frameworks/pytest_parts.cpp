#include "agent/frameworks/pytest_parts.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "plan/pytest_entry.hpp"
#include "plan/shards.hpp"

namespace proctor {
namespace {

std::string without_parameters(const std::string& id) {
  return id.substr(0, id.find('[', id.find("::")));
}

std::string file_or_function(Split split, const std::string& id) {
  return split == Split::by_file ? target_path(id) : without_parameters(id);
}

// Maps each name that has a case in a group to the first, in sorted order, of the names that groups link it
// to.
std::map<std::string, std::string> representatives(const CaseGroups& groups, const auto& name_of) {
  std::map<std::string, std::string> parents;
  const auto root_of = [&](std::string name) {
    for (parents.emplace(name, name); parents[name] != name;) {
      name = parents[name];
    }
    return name;
  };
  std::map<std::string, std::string> first_member;
  for (const auto& [id, group] : groups) {
    const std::string own = root_of(name_of(id));
    const std::string other = root_of(first_member.emplace(group, own).first->second);
    parents[std::max(own, other)] = std::min(own, other);
  }
  for (auto& [name, parent] : parents) {
    parent = root_of(name);
  }
  return parents;
}

const std::string& representative_of(const std::map<std::string, std::string>& known,
                                     const std::string& name) {
  const auto found = known.find(name);
  return found == known.end() ? name : found->second;
}

}  // namespace

RequestedCases::RequestedCases(const TestRequest& request, const CaseGroups& groups) : m_request(request) {
  if (request.shard.count > 1 && request.cases.only.empty()) {
    m_representatives =
        representatives(groups, [&](const std::string& id) { return file_or_function(request.split, id); });
  }
}

bool RequestedCases::contains(const std::string& id) const {
  if (m_request.split == Split::none) {
    return true;
  }
  const std::string wider = file_or_function(m_request.split, id);
  if (!m_request.cases.only.empty()) {
    return std::ranges::any_of(m_request.cases.only,
                               [&](const std::string& name) { return name == id || name == wider; });
  }
  const CaseShard shard = m_request.shard;
  return shard.count == 1 ||
         shard_by_name(representative_of(m_representatives, wider), shard.count) == shard.index;
}

std::vector<std::vector<std::string>> pytest_parts(Split split, const std::vector<std::string>& ids,
                                                   const std::vector<std::string>& ids_elsewhere,
                                                   const CaseGroups& groups) {
  const std::set<std::string> stable(ids_elsewhere.begin(), ids_elsewhere.end());
  std::set<std::string> kept_together;
  for (const std::string& id : ids) {
    // A part with a function's name takes all of its cases, so none of them may have a part of its own too.
    if (const std::string function = without_parameters(id); function == id || !stable.contains(id)) {
      kept_together.insert(function);
    }
  }
  const auto name_of = [&](const std::string& id) {
    const std::string wider = file_or_function(split, id);
    return split == Split::by_file || kept_together.contains(wider) ? wider : id;
  };
  const auto linked = representatives(groups, name_of);
  std::vector<std::vector<std::string>> parts;
  std::map<std::string, size_t> positions;  // of the parts, by their representative
  std::set<std::string> seen;
  for (const std::string& id : ids) {
    if (const std::string name = name_of(id); seen.insert(name).second) {
      const size_t position = positions.emplace(representative_of(linked, name), parts.size()).first->second;
      parts.resize(std::max(parts.size(), position + 1));
      parts[position].push_back(name);
    }
  }
  return parts;
}

std::vector<GpuDemand> part_demands(const std::vector<std::vector<std::string>>& parts,
                                    const std::vector<CaseTraits>& cases,
                                    const std::vector<ResourceRule>& rules) {
  std::map<std::string, size_t> positions;  // of the parts, by the names that they hold
  for (size_t part = 0; part < parts.size(); ++part) {
    for (const std::string& name : parts[part]) {
      positions.emplace(name, part);
    }
  }
  std::vector<std::optional<GpuDemand>> demands(parts.size());
  for (const CaseTraits& one : cases) {
    const auto rule =
        std::ranges::find_if(rules, [&](const ResourceRule& each) { return matches(each, one); });
    const GpuDemand demand = rule == rules.end() ? GpuDemand{} : rule->demand;
    for (const std::string& name : {one.id, without_parameters(one.id), target_path(one.id)}) {
      if (const auto found = positions.find(name); found != positions.end() || parts.size() == 1) {
        auto& of_part = demands[parts.size() == 1 ? 0 : found->second];
        of_part = covering(of_part.value_or(demand), demand);
        break;
      }
    }
  }
  std::vector<GpuDemand> found(parts.size());
  std::ranges::transform(demands, found.begin(),
                         [](const auto& demand) { return demand.value_or(GpuDemand{}); });
  return found;
}

std::vector<std::string> current_case_ids(const std::vector<std::string>& wanted,
                                          const std::vector<std::string>& before,
                                          const std::vector<std::string>& now) {
  const std::set<std::string> old_ids(before.begin(), before.end());
  const std::set<std::string> new_ids(now.begin(), now.end());
  std::map<std::string, std::deque<std::string>> unpaired;  // by function
  for (const std::string& id : now) {
    if (!old_ids.contains(id)) {
      unpaired[without_parameters(id)].push_back(id);
    }
  }
  std::map<std::string, std::string> renamed;
  for (const std::string& id : before) {
    if (new_ids.contains(id)) {
      renamed[id] = id;
    } else if (auto& candidates = unpaired[without_parameters(id)];
               !candidates.empty() && !renamed.contains(id)) {
      renamed[id] = candidates.front();
      candidates.pop_front();
    }
  }
  std::vector<std::string> current(wanted.size());
  std::ranges::transform(wanted, current.begin(), [&](const std::string& id) { return renamed[id]; });
  return current;
}

}  // namespace proctor
