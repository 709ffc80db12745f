#pragma once

// Where a TensorRT-LLM checkout keeps what `proctor import` looks for, relative to the checkout's root.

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
inline constexpr const char* k_unittest_modules = "tests/unittest";
inline constexpr const char* k_backend_dir = "triton_backend";
inline constexpr const char* k_conftest = "tests/integration/defs/conftest.py";
inline constexpr const char* k_unittest_wrapper = "tests/integration/defs/test_unittests.py";
inline constexpr const char* k_launcher = "tensorrt_llm/llmapi/trtllm-llmapi-launch";
inline constexpr const char* k_rerun_policy = "jenkins/config/rerun_policy.yml";
inline constexpr const char* k_maintenance_list = "jenkins/config/maintenance_stages.txt";

// Names the folder from which the tests load their models.
inline constexpr const char* k_models_variable = "LLM_MODELS_ROOT";
// The entries that conftest.py generates, which exist only under --perf.
inline constexpr const char* k_perf_cases = "perf/test_perf.py::*";
// Older versions of conftest.py lack this option.
inline constexpr const char* k_clock_lock_option = "--enable-gpu-clock-lock";

}  // namespace proctor::trtllm
