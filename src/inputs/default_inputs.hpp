#pragma once

#include <string>
#include <vector>

namespace proctor {

struct DefaultInputs {
  std::string root;     // of the new project
  std::string sources;  // the top folder of the code under test, which is usually the root
  bool uses_python = false;
  std::vector<std::string> variables;
  std::string build;  // CMake's folder, from the root
};

// Returns the key `inputs` for a new proctor.yml, as text. It ignores only documents that no code names, so
// that no test can be expected to read them, and a build folder that git neither tracks nor ignores.
std::string format_default_inputs(const DefaultInputs& wanted);

}  // namespace proctor
