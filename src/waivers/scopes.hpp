#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"

namespace proctor {

// A scope that can match nothing, in any project.
struct ScopeMistake {
  std::string message;
  std::optional<std::string> meant;
};

std::optional<ScopeMistake> scope_mistake(const std::string& scope);

// The scopes that some stage of the project falls under.
class KnownScopes {
 public:
  explicit KnownScopes(const Catalog& catalog);

  bool contains(const std::string& scope) const;
  // For a scope that is not among them: says so, with what may have been meant.
  std::string explain_unknown(const std::string& scope) const;

 private:
  const Catalog& m_catalog;
  std::set<std::string> m_platforms;
  std::set<std::string> m_stages;
  bool m_any_device = false;
};

}  // namespace proctor
