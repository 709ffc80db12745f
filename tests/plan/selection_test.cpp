#include <algorithm>

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

// Twelve stages, abbreviated a to l in the expected results, with change rules like those of TensorRT-LLM.
const Catalog& worked_example() {
  static const Catalog k_catalog = load({.config = R"(
gpu_types: {G1: {}, G2: {}}
changes:
  multi_gpu: ["comm/*"]
  add:
    - {paths: [torch/deepseek.py], stages: ["*-DeepSeek-*"]}
    - {paths: ["fmha/*"], stages: ["*-FMHA-*"]}
  only:
    - {paths: ["docs/*", "*.md"], keep: ["*Docs*"]}
    - {paths: ["torch/*", "docs/*"], drop: ["*-CPP-*", "*-FMHA-*"]}
)",
                                         .stages = R"(
- {name: G1-PyTorch-1, list: plain}
- {name: G1-CPP-1, list: plain}
- {name: G2-PyTorch-1, list: plain}
- {name: G1-PyTorch-Post-Merge-1, list: plain}
- {name: G2-4_GPUs-PyTorch-1, list: plain}
- {name: G2-4_GPUs-PyTorch-DeepSeek-1, list: plain}
- {name: G2-4_GPUs-PyTorch-Post-Merge-1, list: plain}
- {name: G2-PyTorch-OnDemand-1, list: plain}
- {name: G1-FMHA-Post-Merge-1, list: plain}
- {name: CPU-Generic-x86-1, list: plain}
- {name: CPU-Build_Docs, run: make docs}
- {name: G1-PackageSanityCheck-PY312, list: plain}
)",
                                         .plain = "t"});
  return k_catalog;
}

std::string selected(const SelectionFlags& flags, const std::string& changed = "src/x.cpp") {
  const Plan plan = plan_of(worked_example(), {flags, {changed}});
  std::string letters;
  for (const PlannedStage& stage : plan.stages) {
    letters += static_cast<char>('a' + (stage.definition - worked_example().definitions.data()));
  }
  return letters + (plan.full() ? " full" : " partial");
}

std::string selection_messages(const SelectionFlags& flags) {
  return messages_of(worked_example(), {flags});
}

}  // namespace

TEST_CASE("changed files add and remove stages by the change rules") {
  CHECK(selected({}) == "abcjkl full");
  CHECK(selected({}, "comm/ring.cpp") == "abcefjkl full");
  CHECK(selected({}, "torch/deepseek.py") == "acfjkl full");
  CHECK(selected({}, "fmha/kernel.cu") == "abcijkl full");
}

TEST_CASE("a change rule never removes what a flag asked for") {
  CHECK(selected({}, "README.md") == "k full");
  CHECK(selected({.post_merge = true}, "README.md") == "defgik full");
  CHECK(selected({.extra_stage = {"G1-CPP-1"}}, "README.md") == "bk full");
  CHECK(selected({.gpu_type = {"G2"}}, "README.md") == "c partial");
  CHECK(selected({.disable_narrowing = true}, "README.md") == "abcjkl full");
}

TEST_CASE("the post-merge, multi-GPU and skip flags combine as in TensorRT-LLM") {
  CHECK(selected({.add_multi_gpu = true}) == "abcefjkl full");
  CHECK(selected({.only_multi_gpu = true}) == "ef partial");
  CHECK(selected({.disable_multi_gpu = true}, "comm/ring.cpp") == "abcjkl partial");
  CHECK(selected({.post_merge = true}) == "abcdefgijkl full");
  CHECK(selected({.post_merge = true, .only_multi_gpu = true}) == "g partial");
  CHECK(selected({.post_merge = true, .disable_multi_gpu = true}) == "abcdgijkl partial");
  CHECK(selection_messages({.only_multi_gpu = true, .disable_multi_gpu = true}) ==
        "proctor: error: --only-multi-gpu-test contradicts --disable-multi-gpu-test; keep one of them\n");
  CHECK(selected({.skip_test = true}) == "kl partial");
  CHECK(selected({.skip_test = true, .add_multi_gpu = true}) == "efkl partial");
}

TEST_CASE("flags select stages by name, GPU type and backend") {
  CHECK(selected({.gpu_type = {"G2"}}) == "c partial");
  CHECK(selected({.gpu_type = {"g2"}}) == "c partial");
  CHECK(selected({.test_backend = {"CPP"}}) == "bjkl partial");
  CHECK(selected({.test_backend = {"CPP"}}, "torch/x.py") == "bjkl partial");
  const SelectionFlags overridden{
      .stage_list = {"G2-4_GPUs-*"}, .gpu_type = {"G1"}, .disable_multi_gpu = true};
  CHECK(selected(overridden) == "efg partial");
  CHECK(selection_messages(overridden) ==
        "proctor: warning: --gpu-type has no effect, because --stage-list names the stages\n"
        "proctor: warning: --disable-multi-gpu-test has no effect, because --stage-list names the stages\n");
  CHECK(selected({.stage_list = {"G1-CPP-1"}, .extra_stage = {"*OnDemand*"}}) == "bh partial");
  CHECK(selected({.extra_stage = {"*Post-Merge*"}}) == "abcdgijkl full");
  CHECK(selected({.extra_stage = {"G1-CPP-1"}, .gpu_type = {"G2"}}) == "bc partial");
  CHECK(selection_messages({.stage_list = {"G1-CPP-1 , Post-Merge"}}) ==
        "proctor: error: --stage-list: no stage matches 'Post-Merge'; did you mean '*Post-Merge*'?\n");
}

TEST_CASE("no change rule fires without changed files") {
  CHECK(plan_of(worked_example()).stages.size() == 6);
}

TEST_CASE("items are trimmed and unescaped, and an empty value is an error") {
  CHECK(selected({.stage_list = {R"( G1-CPP-1 ,CPU-Build\_Docs,)", "G2-PyTorch-1"}}) == "bck partial");
  CHECK(contains(selection_messages({.gpu_type = {" , "}}), "--gpu-type has an empty value"));
  CHECK(contains(selection_messages({.test_backend = {"pytroch"}}),
                 "no stage has the backend 'pytroch'; did you mean 'pytorch'?"));
}

}  // namespace proctor::testing
