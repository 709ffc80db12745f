#pragma once

// Where a TensorRT-LLM checkout keeps what `proctor import` looks for, relative to the checkout's root.

#include <array>

namespace proctor::trtllm {

inline constexpr const char* k_groovy_stages = "jenkins/L0_Test.groovy";
inline constexpr const char* k_json_stages = "jenkins/scripts/test_stage_configs.json";
inline constexpr const char* k_change_rules = "jenkins/L0_MergeRequest.groovy";
inline constexpr const char* k_ci_lists = "tests/integration/test_lists/test-db";
inline constexpr const char* k_qa_lists = "tests/integration/test_lists/qa";
inline constexpr const char* k_waive_file = "tests/integration/test_lists/waives.txt";
inline constexpr const char* k_durations_file = "tests/integration/defs/.test_durations";
// pytest runs in the first folder for `unittest/` entries, and in the second for all others.
inline constexpr const char* k_unittest_dir = "tests";
inline constexpr const char* k_integration_dir = "tests/integration/defs";

// A file that is not imported, and what the user can do to get its effect.
struct UnsupportedFile {
  const char* path;
  const char* advice;
};

inline constexpr std::array<UnsupportedFile, 2> k_unsupported_files{
    {{"jenkins/config/rerun_policy.yml", "set 'retry' in proctor.yml"},
     {"jenkins/config/maintenance_stages.txt", "give such stages 'disabled: reason'"}}};

}  // namespace proctor::trtllm
