#pragma once

// The waiver scopes that name a device: its architecture, its GPU type and its product name. They decide on a
// stage that leaves the GPU type open, once a test has been granted a GPU.

#include <optional>
#include <string>
#include <vector>

#include "catalog/inventory.hpp"

namespace proctor {

// Returns "sm90" for 90.
std::string architecture_scope(int sm);
// Returns 90 for "sm90", and nothing for a scope that is not an architecture.
std::optional<int> scope_sm(const std::string& scope);

// Returns the GPU types that the device is of, and then its product name, such as "H100" and "H100_NVL".
std::vector<std::string> model_scopes(const Gpu& gpu, const GpuTypes& types);

// A scope that a granted device can match. It points into the GPU types.
class DeviceScope {
 public:
  // Returns nothing for any other scope, such as a stage's name or DGX_H100.
  static std::optional<DeviceScope> parse(const std::string& scope, const GpuTypes& types);

  const std::string& name() const { return m_name; }
  bool covers(const Gpu& gpu) const;
  // Returns a device about which nothing is known but that this scope covers it.
  const Gpu& example() const { return m_example; }

 private:
  std::string m_name;
  const GpuType* m_type = nullptr;  // set if the scope is a type's name
  Gpu m_example;
};

// The GPU by which a test's waivers are chosen. It has neither a name nor an architecture if there is none.
Gpu deciding_gpu(const std::vector<Gpu>& granted);

}  // namespace proctor
