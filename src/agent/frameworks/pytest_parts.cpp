#include "agent/frameworks/pytest_parts.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/digest.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

std::string without_parameters(const std::string& id) {
  return id.substr(0, id.find('[', id.find("::")));
}

// Depends on the name alone, so that jobs agree even if their machines collect different files.
int shard_of_name(const std::string& name, int shards) {
  constexpr size_t k_digits = 7;
  constexpr int k_hexadecimal = 16;
  return std::stoi(sha256(name).substr(0, k_digits), nullptr, k_hexadecimal) % shards;
}

}  // namespace

bool is_requested_case(const TestRequest& request, const std::string& id) {
  if (request.split == Split::none) {
    return true;
  }
  const std::string group = request.split == Split::by_file ? target_path(id) : without_parameters(id);
  const auto names_it = [&](const std::string& name) { return name == id || name == group; };
  if (!request.cases.only.empty()) {
    return std::ranges::any_of(request.cases.only, names_it);
  }
  return request.shard.count == 1 || shard_of_name(group, request.shard.count) == request.shard.index;
}

std::vector<std::vector<std::string>> pytest_parts(Split split, const std::vector<std::string>& ids,
                                                   const std::vector<std::string>& ids_elsewhere) {
  const std::set<std::string> stable(ids_elsewhere.begin(), ids_elsewhere.end());
  std::set<std::string> kept_together;
  for (const std::string& id : ids) {
    // A part with a function's name takes all of its cases, so none of them may have a part of its own too.
    if (const std::string function = without_parameters(id); function == id || !stable.contains(id)) {
      kept_together.insert(function);
    }
  }
  std::vector<std::vector<std::string>> parts;
  std::set<std::string> seen;
  for (const std::string& id : ids) {
    const std::string function = without_parameters(id);
    const std::string name = split == Split::by_file            ? target_path(id)
                             : kept_together.contains(function) ? function
                                                                : id;
    if (seen.insert(name).second) {
      parts.push_back({name});
    }
  }
  return parts;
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
