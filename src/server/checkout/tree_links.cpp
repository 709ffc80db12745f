#include "server/checkout/tree_links.hpp"

#include <map>

#include "base/text.hpp"

namespace proctor {
namespace {

using KeysByName = std::map<std::string, std::map<std::string, std::string>>;

Result<KeysByName> read_gitmodules(const BareRepository& repository, const std::string& blob) {
  constexpr std::string_view k_section = "submodule.";
  const auto listed = repository.git({"config", "--no-includes", "--blob", blob, "-z", "--list"});
  if (!listed) {
    return fail(ErrorKind::invalid_input, "git cannot read .gitmodules: " + listed.error().message);
  }
  KeysByName sections;
  for (const std::string& item : null_ended(*listed)) {  // submodule.NAME.KEY, a line break, and the value
    const size_t end = item.find('\n');
    const size_t dot = item.rfind('.', end);
    if (item.starts_with(k_section) && end != std::string::npos && dot > k_section.size()) {
      sections[item.substr(k_section.size(), dot - k_section.size())][item.substr(dot + 1, end - dot - 1)] =
          item.substr(end + 1);
    }
  }
  return sections;
}

}  // namespace

Result<TreeLinks> read_tree_links(const BareRepository& repository, const std::string& commit) {
  const auto listing = repository.git({"ls-tree", "-r", "-z", commit});
  if (!listing) {
    return fail(listing.error());
  }
  TreeLinks links;
  std::map<std::string, std::string> commits_by_path;
  std::string gitmodules;
  for (const std::string& entry : null_ended(*listing)) {  // MODE TYPE ID, a tab, and the path
    const std::string path = entry.substr(entry.find('\t') + 1);
    const auto fields = split(std::string_view(entry).substr(0, entry.find('\t')), ' ');
    const std::string id(fields.back());
    if (fields[1] == "commit") {
      commits_by_path[path] = id;
    } else if (path == ".gitmodules") {
      gitmodules = id;
    } else if (!links.uses_lfs && ("/" + path).ends_with("/.gitattributes")) {
      const auto attributes = repository.git({"cat-file", "blob", id});
      if (!attributes) {
        return fail(attributes.error());
      }
      links.uses_lfs = contains(*attributes, "filter=lfs");
    }
  }
  if (gitmodules.empty() || commits_by_path.empty()) {
    return links;
  }
  return read_gitmodules(repository, gitmodules).map([&](KeysByName&& sections) {
    for (auto& [name, keys] : sections) {
      if (const auto found = commits_by_path.find(keys["path"]);
          found != commits_by_path.end() && !keys["url"].empty() && keys["update"] != "none") {
        links.submodules.push_back({name, found->first, keys["url"], found->second});
        commits_by_path.erase(found);
      }
    }
    return links;
  });
}

}  // namespace proctor
