#include "forge/forges.hpp"

#include "forge/gitea.hpp"
#include "forge/github.hpp"

namespace proctor {
namespace {

// A new forge is added to this list.
std::vector<const ForgeType*> forge_types() {
  return {&github_forge_type(), &gitea_forge_type()};
}

}  // namespace

const ForgeType* find_forge_type(std::string_view name) {
  for (const ForgeType* type : forge_types()) {
    if (type->name == name) {
      return type;
    }
  }
  return nullptr;
}

std::vector<std::string> forge_names() {
  std::vector<std::string> names;
  for (const ForgeType* type : forge_types()) {
    names.push_back(type->name);
  }
  return names;
}

std::unique_ptr<Forge> make_forge(const ForgeConfig& config, const ForgeAccess& access) {
  return config.type->create(config, access);
}

}  // namespace proctor
