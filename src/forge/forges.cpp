#include "forge/forges.hpp"

#include "base/text.hpp"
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

// The API is either in a folder of the forge's own host, or on a host of its own.
std::string forge_web_url(const ForgeConfig& config) {
  const size_t folder = config.api_url.rfind("/api/v");
  return folder != std::string::npos ? config.api_url.substr(0, folder)
                                     : replace_all(config.api_url, "://api.", "://");
}

std::unique_ptr<Forge> make_forge(const ForgeConfig& config, const ForgeAccess& access) {
  return config.type->create(config, access);
}

}  // namespace proctor
