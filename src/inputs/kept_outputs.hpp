#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "inputs/checkout.hpp"
#include "inputs/output_manifest.hpp"

namespace proctor {

// Names what one step made in one run.
struct OutputsKey {
  long long run = 0;
  std::string fingerprint;
};

// Copies of what steps have made, in the state folder. `outputs` are paths from the project's root.
class KeptOutputs {
 public:
  // This asks git, so it must happen before the checkout is given to another user.
  explicit KeptOutputs(CheckoutOptions options);

  // Call it when the step has passed, before any stage that needs it starts. It keeps everything or nothing.
  Result<> keep(const OutputsKey& key, const std::vector<std::string>& outputs) const;
  // Says whether `put_back` can be expected to work, without changing anything.
  Result<> check(const OutputsKey& key, const std::vector<std::string>& outputs) const;
  // What `put_back` would write.
  Result<OutputManifest> usable_manifest(const OutputsKey& key,
                                         const std::vector<std::string>& outputs) const;
  // Makes the outputs exactly what they were when they were kept. If it fails, the step must run.
  Result<> put_back(const OutputsKey& key, const std::vector<std::string>& outputs) const;

 private:
  std::string folder_of(const OutputsKey& key) const;
  Result<> check_paths(const std::vector<std::string>& outputs) const;

  CheckoutOptions m_options;
  // The tracked files and Proctor's own paths, which may lie among the outputs and are never touched.
  Result<std::set<std::string>> m_left_alone;
};

}  // namespace proctor
