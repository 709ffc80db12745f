#include "catalog/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "catalog/yaml_value.hpp"

namespace proctor {
namespace {

std::string shortest_path(const std::string& path) {
  std::string normal = std::filesystem::path(path).lexically_normal().string();
  if (normal.size() > 1 && normal.ends_with('/')) {
    normal.pop_back();
  }
  return normal;
}

std::vector<std::string> read_path_patterns(const YamlValue& value) {
  std::vector<std::string> patterns;
  for (const YamlValue& item : value.one_or_more()) {
    const auto pattern = item.text();
    if (!pattern) {
      continue;
    }
    if (pattern->starts_with('/')) {
      item.error(fmt::format("'{}' is an absolute path; write it from the project's root", *pattern));
    } else if (pattern->starts_with('!')) {
      item.error(fmt::format("'{}' cannot be negated; use 'only' and 'ignore'", *pattern));
    } else {
      // Other tools write `a/**/b` for any depth, including none. Here, a single star does that.
      const std::string path = shortest_path(replace_all(*pattern, "**/", "*"));
      patterns.push_back(path == "." ? "*" : path);
    }
  }
  return patterns;
}

}  // namespace

InputRules read_input_rules(const YamlValue& value) {
  InputRules rules{.where = value.where()};
  if (!value.has_only({"only", "ignore", "env", "probe", "observe"})) {
    return rules;
  }
  if (const auto only = value.find("only")) {
    rules.only = read_path_patterns(*only);
    if (only->is(YamlNode::Kind::sequence) && only->items().empty()) {
      only->error("'only' is empty, so no edit would run these tests again; name their files, or remove it");
    }
  }
  if (const auto ignore = value.find("ignore")) {
    rules.ignore = read_path_patterns(*ignore);
  }
  if (const auto env = value.find("env")) {
    rules.env = env->texts();
    for (const std::string& name : rules.env) {
      if (contains(name, "=") || name.starts_with('$')) {
        env->error(fmt::format("'{}' is not a variable's name; write the name alone", name));
      }
    }
  }
  if (const auto probe = value.find("probe")) {
    rules.probe = probe->command();
  }
  if (const auto observe = value.find("observe")) {
    rules.observe = observe->boolean();
  }
  return rules;
}

std::vector<std::string> read_outputs(const YamlValue& value) {
  std::vector<std::string> outputs;
  if (value.is(YamlNode::Kind::null)) {
    value.error("'outputs' has no value; name what the step makes, or write [] if it makes nothing");
    return outputs;
  }
  for (const YamlValue& item : value.one_or_more()) {
    const auto written = item.text();
    if (!written) {
      continue;
    }
    const std::string path = shortest_path(*written);
    if (path.starts_with('/') || path == "." || (path + "/").starts_with("../") ||
        contains("/" + path + "/", "/.git/")) {
      item.error(fmt::format(
          "the output '{}' must be a file or folder below the project's root, outside .git", *written));
    } else if (contains(path, "*")) {
      item.error(fmt::format("the output '{}' is a pattern; name a file or a folder", *written));
    } else {
      outputs.push_back(path);
    }
  }
  return outputs;
}

}  // namespace proctor
