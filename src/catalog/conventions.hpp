#pragma once

// The naming conventions that Proctor shares with TensorRT-LLM, so that its files work unchanged. This is the
// only place that spells them. What only `proctor import` needs to know is in src/trtllm.

#include <string>
#include <string_view>

namespace proctor {

// --- Stage names, such as GB200-8_GPUs-2_Nodes-PyTorch-DeepSeek-Post-Merge-1 ---
//
// A name only gives defaults, which the stage's keys override. A keyword may stand anywhere in the name.
// Dashes around a keyword are part of it, and the end of the name counts as a dash.

// The text before the first dash is the GPU type. It is also a waiver scope that covers the stage.
inline std::string leading_gpu_type(const std::string& stage_name) {
  return stage_name.substr(0, stage_name.find('-'));
}

// The GPU type of a stage that needs no GPU.
inline constexpr const char* k_no_gpu = "CPU";
// Follows the number of GPUs over all nodes. The default is 1.
inline constexpr std::string_view k_gpu_count_suffix = "_GPUs";
// Follows the number of nodes. The default is 1.
inline constexpr std::string_view k_node_count_suffix = "_Nodes";
// The stage belongs to the post-merge phase.
inline constexpr std::string_view k_post_merge_keyword = "Post-Merge";
// The stage is only selected by its name, or by a pattern for its name.
inline constexpr std::string_view k_on_demand_keyword = "-OnDemand-";
// The stage checks the built package, so --skip-test keeps it.
inline constexpr std::string_view k_sanity_check_keyword = "PackageSanityCheck";
// Ray starts the ranks of the stage's tests.
inline constexpr std::string_view k_ray_keyword = "-Ray-";
// The stage runs generated performance tests.
inline constexpr std::string_view k_perf_keyword = "-Perf-";

// --test-backend keeps the stages of this backend, whichever backends it names.
inline constexpr std::string_view k_generic_backend = "generic";

struct BackendKeyword {
  std::string_view keyword;
  std::string_view backend;
};

// The first row that matches gives the stage's backend. Without one, the stage runs the tests of all
// backends.
inline constexpr BackendKeyword k_backend_keywords[] = {
    {"-PyTorch-", "pytorch"},          // the PyTorch runtime
    {"-TensorRT-", "tensorrt"},        // TensorRT engines
    {"-CPP-", "cpp"},                  // the C++ tests
    {"-Triton-", "triton"},            // the Triton inference server
    {"-FMHA-", "fmha"},                // the fused attention kernels
    {"-Generic-", k_generic_backend},  // tests that belong to no backend
};

// The values of the fact `cpu`.
inline constexpr const char* k_x86_cpu = "x86_64";
inline constexpr const char* k_arm_cpu = "aarch64";

// For each fact, the first row that matches gives its value. An empty keyword matches every name.
struct FactKeyword {
  std::string_view keyword;
  std::string_view fact;
  std::string_view value;
};

inline constexpr FactKeyword k_fact_keywords[] = {
    {"-DeepSeek-", "auto_trigger", "deepseek"},  // tests of the DeepSeek models
    {"-GptOss-", "auto_trigger", "gpt_oss"},     // tests of the gpt-oss models
    {"", "auto_trigger", "others"},              // tests of all other models
    {k_ray_keyword, "orchestrator", "ray"},      // Ray starts the ranks
    {"", "orchestrator", "mpi"},                 // MPI starts the ranks
};

// These rows apply only to names that start with k_no_gpu, and they match in any letter case.
inline constexpr FactKeyword k_cpu_stage_fact_keywords[] = {
    {"-x86", "cpu", k_x86_cpu},                 // also matches x86_64
    {"-arm-", "cpu", k_arm_cpu},                // Arm, by its short name
    {"-aarch64-", "cpu", k_arm_cpu},            // Arm, as `uname -m` prints it
    {"-sbsa-", "cpu", k_arm_cpu},               // Arm, by NVIDIA's name for such servers
    {"", "linux_distribution_name", "ubuntu"},  // what TensorRT-LLM's CPU stages run on
};

// --- Waiver scopes ---

// Starts a waiver that applies only within a scope, as in full:H100/t.py::test_a.
inline constexpr std::string_view k_scope_prefix = "full:";
// Starts a scope that is a GPU architecture, as in sm90.
inline constexpr std::string_view k_architecture_prefix = "sm";

// --- List entries ---

// Starts an entry that TensorRT-LLM runs in a nested pytest process. A waiver of its file, class or function
// applies to such an entry, even if the entry names a single case.
inline constexpr std::string_view k_unittest_prefix = "unittest/";
// The test that starts the nested process, with the entry as its parameter. Durations are recorded under
// that test's id, and its name breaks ties between shards.
inline constexpr std::string_view k_unittest_wrapper_file = "test_unittests.py";
inline constexpr std::string_view k_unittest_wrapper_function = "test_unittests_v2";

}  // namespace proctor
