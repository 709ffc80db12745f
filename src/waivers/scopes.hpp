#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"

namespace proctor {

// Describes a malformed scope, which could not match a stage in any project.
struct ScopeMistake {
  std::string message;
  std::optional<std::string> meant;
};

std::optional<ScopeMistake> scope_mistake(const std::string& scope);

// True if the scope can cover a machine that runs a list without a stage: it names a GPU architecture, a
// known GPU type, or a product of such a type.
bool is_machine_scope(const std::string& scope, const GpuTypes& types);

// The scopes that cover at least one stage of the project.
class KnownScopes {
 public:
  explicit KnownScopes(const Catalog& catalog);

  bool contains(const std::string& scope) const;
  // Returns the message for a scope that is not known, with a suggestion if there is one.
  std::string explain_unknown(const std::string& scope) const;

 private:
  const Catalog& m_catalog;
  std::set<std::string> m_platforms;
  std::set<std::string> m_stages;
  bool m_any_device = false;
};

}  // namespace proctor
