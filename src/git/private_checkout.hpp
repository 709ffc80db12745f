#pragma once

#include <map>
#include <set>
#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "process/temporary_folder.hpp"

namespace proctor {

// A temporary clone that borrows the objects of another checkout, and writes nothing to that one. It has the
// submodules that the other has. No hook runs.
class PrivateCheckout {
 public:
  // The clone's folder starts with `prefix`, a path. Folders with that prefix whose process has died are
  // removed.
  static Result<PrivateCheckout> create(const std::string& source_top, const std::string& prefix);

  // Its last name is that of the source's top folder.
  const std::string& top() const { return m_top; }
  // Afterwards the checkout holds the commit's files and no others, not even ignored ones.
  Result<> switch_to(const std::string& commit) { return switch_to(m_source, m_top, commit); }

 private:
  Result<> switch_to(const std::string& source, const std::string& top, const std::string& commit);

  TemporaryFolder m_folder;
  Descriptor m_lock;  // closed first, because NFS cannot remove a folder that holds an open file
  std::string m_source;
  std::string m_top;
  std::map<std::string, std::set<std::string>> m_submodules;  // their paths, by the top of their parent
};

}  // namespace proctor
