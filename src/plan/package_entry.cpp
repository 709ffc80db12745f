#include "plan/package_entry.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// pytest also takes paths beside --pyargs.
bool is_path(const std::string& argument) {
  const std::string path = target_path(argument);
  return contains(path, "/") || path.ends_with(".py");
}

std::string as_module(const std::string& name) {
  const std::string path = target_path(name);
  const std::string stem = path.ends_with(".py") ? path.substr(0, path.size() - 3) : path;
  return replace_all(stem, "/", ".") + name.substr(path.size());
}

}  // namespace

bool is_package_entry(const PytestEntry& entry) {
  return entry.own_arguments && !entry.own_arguments->empty();
}

std::optional<std::string> package_argument(const PytestEntry& entry, const std::string& name) {
  const size_t path_size = target_path(name).size();
  for (const std::string& argument : entry.own_arguments.value_or(std::vector<std::string>{})) {
    if (is_path(argument)) {
      if (lies_within(name, argument)) {
        return name;
      }
      continue;
    }
    // The package may lie in any folder of the project, such as `src`.
    for (size_t start = 0; start < path_size; start = std::min(name.find('/', start), path_size) + 1) {
      const std::string module = as_module(name.substr(start));
      if (lies_within(module, argument) || module.starts_with(argument + ".")) {
        return module;
      }
    }
  }
  return std::nullopt;
}

std::string name_of_package_argument(const std::string& argument) {
  const std::string module = target_path(argument);
  return is_path(argument) ? argument
                           : replace_all(module, ".", "/") + ".py" + argument.substr(module.size());
}

}  // namespace proctor
