#pragma once

#include <string>
#include <vector>

#include "catalog/stage.hpp"

namespace proctor {

// The folders that a container must see, as the nodes name them.
struct ContainerMounts {
  std::string workspace;
  std::string journals;
};

// The words that run a command in the stage's image. There are none if the stage has no image.
std::vector<std::string> container_words(const ClusterSpec& cluster, const StageDefinition& stage,
                                         const ContainerMounts& mounts);

// All the words that go before a command of the stage: the container's, and then the wrapper's.
std::vector<std::string> wrapping_words(const ClusterSpec& cluster, const StageDefinition& stage,
                                        const ContainerMounts& mounts);

bool starts_with_srun(const std::vector<std::string>& words);

}  // namespace proctor
