#include "waivers/history.hpp"

#include <algorithm>
#include <set>

namespace proctor {
namespace {

// Maps waiver names to their reasons.
using NamedReasons = std::multimap<std::string, std::string>;

NamedReasons named_reasons(const std::vector<std::string>& lines) {
  NamedReasons found;
  for (const std::string& line : lines) {
    if (const auto waiver = parse_waiver(line).value_or(std::nullopt)) {
      found.emplace(waiver->name(), waiver->reason);
    }
  }
  return found;
}

// The waivers that a commit added and removed. Lines that it only moved are left out.
struct NetChange {
  NamedReasons added;
  NamedReasons removed;

  explicit NetChange(const FileCommit& commit)
      : added(named_reasons(commit.added)), removed(named_reasons(commit.removed)) {
    std::erase_if(added, [&](const auto& line) {
      const auto [first, last] = removed.equal_range(line.first);
      const auto same = std::find(first, last, line);
      return same != last && (removed.erase(same), true);
    });
  }
};

}  // namespace

CommitByWaiver introducing_commits(const FileHistory& history, const Waivers& waivers) {
  struct Followed {
    const Waiver* waiver;
    std::string reason;  // its reason at the commit that the loop has reached
  };
  std::multimap<std::string, Followed> pending;
  for (const Waiver& waiver : waivers.all()) {
    pending.emplace(waiver.name(), Followed{&waiver, waiver.reason});
  }
  CommitByWaiver found;
  std::set<std::string> touched;
  for (const FileCommit& commit : history) {
    const NetChange change(commit);
    for (const auto& [name, reason] : change.added) {
      const auto [first, last] = pending.equal_range(name);
      auto line = std::find_if(first, last,
                               [&wanted = reason](const auto& pair) { return pair.second.reason == wanted; });
      // If no reason matches, the line may have been reworded in the working tree.
      line = line == last && touched.insert(name).second ? first : line;
      if (line == last) {
        continue;
      }
      found[line->second.waiver] = &commit;
      if (const auto earlier = change.removed.find(name); earlier != change.removed.end()) {
        line->second.reason = earlier->second;
      } else {
        pending.erase(line);
      }
    }
    // If the latest commit that touched a line removed it, the line was added again in the working tree. It
    // then has no commit.
    for (const auto& [name, reason] : change.removed) {
      if (const auto line = pending.find(name);
          line != pending.end() && pending.count(name) == 1 && line->second.reason == reason &&
          !change.added.contains(name) && !found.contains(line->second.waiver)) {
        pending.erase(line);
      }
      touched.insert(name);
    }
  }
  return found;
}

CommitByWaiver removing_commits(const FileHistory& history, const std::vector<const Waiver*>& waivers) {
  std::map<std::pair<std::string, std::string>, const FileCommit*> removals;
  // By name only, so that the earlier wordings of a waiver also find the commit that removed it.
  std::map<std::string, const FileCommit*> last_removal;
  for (const FileCommit& commit : history) {
    const NetChange change(commit);
    for (const auto& [name, reason] : change.removed) {
      if (!change.added.contains(name)) {
        last_removal[name] = &commit;
      }
      if (const auto removal = last_removal.find(name); removal != last_removal.end()) {
        removals.try_emplace({name, reason}, removal->second);
      }
    }
  }
  CommitByWaiver found;
  for (const Waiver* waiver : waivers) {
    if (const auto removal = removals.find({waiver->name(), waiver->reason}); removal != removals.end()) {
      found[waiver] = removal->second;
    }
  }
  return found;
}

}  // namespace proctor
