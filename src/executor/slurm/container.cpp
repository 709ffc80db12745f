#include "executor/slurm/container.hpp"

#include "agent/placeholders.hpp"

namespace proctor {

std::vector<std::string> container_words(const ClusterSpec& cluster, const StageDefinition& stage,
                                         const ContainerMounts& mounts) {
  const std::string& image = image_of(cluster, stage);
  std::vector<std::string> words = image.empty() ? std::vector<std::string>{} : cluster.config.container;
  for (std::string& word : words) {
    word = fill_placeholder(word, "{workspace}", mounts.workspace);
    word = fill_placeholder(word, "{journals}", mounts.journals);
    word = fill_placeholder(word, "{image}", image);
  }
  return words;
}

std::vector<std::string> wrapping_words(const ClusterSpec& cluster, const StageDefinition& stage,
                                        const ContainerMounts& mounts) {
  std::vector<std::string> words = container_words(cluster, stage, mounts);
  // In a job of several nodes, srun would otherwise start the command on each of them.
  if (stage.nodes > 1 && starts_with_srun(words)) {
    words.insert(words.begin() + 1, {"--nodes=1", "--ntasks=1", "--overlap"});
  }
  const std::vector<std::string> wrapper = job_options(cluster, stage).wrapper;
  words.insert(words.end(), wrapper.begin(), wrapper.end());
  return words;
}

bool starts_with_srun(const std::vector<std::string>& words) {
  return !words.empty() && (words.front() == "srun" || words.front().ends_with("/srun"));
}

}  // namespace proctor
