#pragma once

// What nvidia-smi says about this machine's GPUs at one time, and how its output is read.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

// Why a GPU must get no test.
struct GpuFault {
  std::string uuid;
  std::string reason;       // follows "GPU 3 is retired: ", as in "it needs a reset"
  bool is_offline = false;  // CUDA may no longer count the GPU
};

struct GpuStatus {
  Gpu gpu;
  std::optional<GpuFault> fault;
  std::optional<long long> used_mib;  // unset if it is unknown, or if the figure includes the page cache
  bool has_display = false;
};

// A compute process.
struct GpuUser {
  std::string uuid;
  int pid = 0;
  std::string name;
  std::optional<long long> used_mib;
  // The process itself, its parent, and so on. Empty if it has ended, or if a container hides it.
  std::vector<int> lineage;
};

struct GpuSample {
  enum class Answer {
    given,      // a GPU that is not listed is gone
    failed,     // nvidia-smi failed without saying anything about a GPU
    timed_out,  // or was cancelled
    no_tool,
  };

  Answer answer = Answer::given;
  std::vector<GpuStatus> gpus;
  std::vector<GpuUser> users;
  std::string lost;   // nvidia-smi's own words about the GPUs that it cannot reach
  std::string error;  // why nvidia-smi did not succeed; it may have listed GPUs all the same
  // On the steady clock.
  Seconds started{};
  Seconds finished{};

  bool has_answer() const { return answer == Answer::given; }
  const GpuStatus* find(std::string_view uuid) const;
};

std::vector<std::string> uuids_of(const std::vector<Gpu>& gpus);

// The fields of --query-gpu that Proctor reads. Every driver knows the first four.
const std::vector<std::string>& gpu_fields();
inline constexpr size_t k_basic_gpu_fields = 4;

// Parses the output of --query-gpu with these fields. Lines that describe no GPU are ignored.
std::vector<GpuStatus> parse_status_rows(std::string_view output,
                                         const std::vector<std::string>& fields = gpu_fields());
std::vector<Gpu> parse_gpu_rows(std::string_view output);
// Returns the lines in which nvidia-smi says that it cannot reach a GPU, joined into one.
std::string parse_lost_lines(std::string_view output);

inline constexpr const char* k_user_fields = "gpu_uuid,pid,process_name,used_memory";
// Parses the output of --query-compute-apps with those fields.
std::vector<GpuUser> parse_user_rows(std::string_view output);

}  // namespace proctor
