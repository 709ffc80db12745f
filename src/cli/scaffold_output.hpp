#pragma once

#include <string>
#include <vector>

#include "app/scaffold.hpp"
#include "cli/subcommand.hpp"

namespace proctor {

// What `init` and `import` share: --force, --dry-run and --json, and writing the files.
class ScaffoldOutput {
 public:
  void add_options(std::vector<Option>& options);
  // Writes nothing when `diagnostics` has errors. `next` is the subcommand to try afterwards.
  ExitCode deliver(const Scaffold& scaffold, Diagnostics& diagnostics, const Invocation& invocation,
                   const std::string& next) const;

 private:
  bool m_force = false;
  bool m_dry_run = false;
  bool m_json = false;
};

// Absolute, and without links as far as it exists.
std::string real_folder(const std::string& path);

}  // namespace proctor
