#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/result.hpp"

namespace proctor {

// Merges the JSON text of the `pod` setting into a pod whose only container is the tests'.
//
// Mappings are merged key by key. An item of a list replaces the one with its `mountPath`, or else its
// `name`, and is otherwise added. A container without an image is merged into the tests' container. Throws
// the JSON library's exception if a value has another type than the pod's.
Result<> merge_into_pod(nlohmann::ordered_json& pod, const std::string& setting);

}  // namespace proctor
