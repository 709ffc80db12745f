#include "catalog/stage.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("a stage's name gives its facts") {
  const StageDefinition stage = stage_from_name("GB200-8_GPUs-2_Nodes-PyTorch-DeepSeek-Ray-Post-Merge");
  CHECK(stage.gpu == "GB200");
  CHECK(stage.gpus == 8);
  CHECK(stage.nodes == 2);
  CHECK(stage.backend == "pytorch");
  CHECK(stage.phase == Phase::post_merge);
  CHECK(stage.facts.at("auto_trigger") == "deepseek");
  CHECK(stage.facts.at("orchestrator") == "ray");
  CHECK(stage_from_name("CPU-Generic-x86").gpus == 0);
  CHECK(stage_from_name("CPU-Generic-x86").facts.at("cpu") == "x86_64");
  CHECK(stage_from_name("H100-PyTorchX").backend.empty());
}

TEST_CASE("for each fact, the first keyword in the table wins") {
  CHECK(stage_from_name("H100-GptOss-DeepSeek").facts.at("auto_trigger") == "deepseek");
  CHECK(stage_from_name("H100-CPP-PyTorch").backend == "pytorch");
  CHECK(stage_from_name("H100").facts.at("auto_trigger") == "others");
  CHECK(stage_from_name("H100").facts.at("orchestrator") == "mpi");
}

TEST_CASE("only a CPU stage takes its processor from its name") {
  CHECK(stage_from_name("CPU-SBSA").facts.at("cpu") == "aarch64");
  CHECK_FALSE(stage_from_name("CPU-Charm").facts.contains("cpu"));
  CHECK_FALSE(stage_from_name("GH200-SBSA").facts.contains("cpu"));
}

TEST_CASE("keys override what the name gives") {
  const Catalog catalog = load({.stages = "- {name: Smoke-4_GPUs-CPP, list: plain, gpu: DGX_H100, gpus: 2, "
                                          "backend: JAX, phase: post_merge}"});
  const StageDefinition& stage = catalog.definitions.at(0);
  CHECK(stage.gpu_type->name == "H100");
  CHECK(stage.gpus == 2);
  CHECK(stage.backend == "jax");
  CHECK(stage.phase == Phase::post_merge);
}

}  // namespace
}  // namespace proctor::testing
