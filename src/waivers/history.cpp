#include "waivers/history.hpp"

#include <algorithm>
#include <set>

namespace proctor {
namespace {

// Names, each with its reason.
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

// What a commit did to waivers, without the lines that it merely moved.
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
    std::string reason;  // as of the commit that the walk has come to
  };
  std::multimap<std::string, Followed> open;
  for (const Waiver& waiver : waivers.all()) {
    open.emplace(waiver.name(), Followed{&waiver, waiver.reason});
  }
  CommitByWaiver found;
  std::set<std::string> touched;
  for (const FileCommit& commit : history) {
    const NetChange change(commit);
    for (const auto& [name, reason] : change.added) {
      const auto [first, last] = open.equal_range(name);
      auto line = std::find_if(first, last,
                               [&wanted = reason](const auto& pair) { return pair.second.reason == wanted; });
      // The working tree may have reworded it.
      line = line == last && touched.insert(name).second ? first : line;
      if (line == last) {
        continue;
      }
      found[line->second.waiver] = &commit;
      if (const auto earlier = change.removed.find(name); earlier != change.removed.end()) {
        line->second.reason = earlier->second;
      } else {
        open.erase(line);
      }
    }
    // A line whose last committed fate is its removal has been written anew.
    for (const auto& [name, reason] : change.removed) {
      if (const auto line = open.find(name); line != open.end() && open.count(name) == 1 &&
                                             line->second.reason == reason && !change.added.contains(name) &&
                                             !found.contains(line->second.waiver)) {
        open.erase(line);
      }
      touched.insert(name);
    }
  }
  return found;
}

CommitByWaiver removing_commits(const FileHistory& history, const std::vector<const Waiver*>& waivers) {
  std::map<std::pair<std::string, std::string>, const FileCommit*> removals;
  std::map<std::string, const FileCommit*>
      last_removal;  // by name, for the wordings that a waiver had before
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
