#pragma once

#include <optional>
#include <string>

#include "app/project.hpp"
#include "record/outcome.hpp"

namespace proctor {

// A line of the target's is located as "REF:FILE".
struct BaseWaivers {
  std::string target_commit;
  Waivers target;
  Waivers merged;  // what the target will have once the working tree is merged into it
};

// Where that commit's own proctor.yml has the waive file.
std::string waive_path_at(const std::string& root, const std::string& commit);

// Nothing, with errors, when git cannot answer or the two sides conflict.
std::optional<BaseWaivers> waivers_against(const Project& project, const Config& config,
                                           const std::string& base, Diagnostics& diagnostics);

// The exit code for these errors: `failed` when waiver conflicts are all that is wrong, else `bad_input`.
ExitCode refusal_code(const Diagnostics& diagnostics);

}  // namespace proctor
