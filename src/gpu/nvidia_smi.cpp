#include "gpu/nvidia_smi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/hardware.hpp"
#include "process/process.hpp"

namespace proctor {
namespace {

// Without persistence mode, eight GPUs take several seconds to answer.
constexpr Seconds k_query_timeout{15};

Result<Captured> query(const std::string& what, int abort_fd = -1) {
  return capture({{"nvidia-smi", what, "--format=csv,noheader,nounits"}}, k_query_timeout, abort_fd);
}

std::vector<std::vector<std::string_view>> rows(std::string_view output) {
  std::vector<std::vector<std::string_view>> table;
  for (const std::string_view line : lines(output)) {
    auto& row = table.emplace_back(split(line, ','));
    std::ranges::transform(row, row.begin(), trim);
  }
  return table;
}

// Parses an index or a process id. A cast alone would turn a garbled number into another GPU's or process's.
std::optional<int> parse_id(std::string_view text) {
  const long long id = parse_integer(text).value_or(-1);
  return id >= 0 && id <= std::numeric_limits<int>::max() ? std::optional(static_cast<int>(id))
                                                          : std::nullopt;
}

std::optional<long long> parse_mib(std::string_view text) {
  const auto mib = parse_integer(text);
  return mib >= 0 ? mib : std::nullopt;
}

// A GPU that is listed twice would be handed to two tests at once.
void add_once(Gpu gpu, std::vector<Gpu>& gpus) {
  if (std::ranges::none_of(
          gpus, [&](const Gpu& other) { return other.index == gpu.index || other.token == gpu.token; })) {
    gpus.push_back(std::move(gpu));
  }
}

const Gpu* gpu_named_by(const std::vector<Gpu>& all, std::string_view token) {
  // A MIG instance's id does not say which GPU it is part of, so they must all be of one model.
  const bool is_slice = token.starts_with("MIG-");
  const auto is_named = [&](const Gpu& gpu) {
    return is_slice ? gpu.name == all.front().name
                    : parse_integer(token) == gpu.index ||
                          (token.starts_with("GPU-") && gpu.uuid.starts_with(token));
  };
  const auto count = static_cast<size_t>(std::ranges::count_if(all, is_named));
  return count > 0 && count == (is_slice ? all.size() : 1) ? &*std::ranges::find_if(all, is_named) : nullptr;
}

}  // namespace

std::vector<Gpu> parse_gpu_rows(std::string_view output) {
  std::vector<Gpu> gpus;
  for (const auto& row : rows(output)) {
    const auto index = row.size() >= 4 ? parse_id(row[0]) : std::nullopt;
    if (!index || gpus.size() == k_max_gpus) {
      continue;
    }
    // A field that the GPU lacks reads "[N/A]" or "[Not Supported]".
    Gpu gpu{.index = *index,
            .name = std::string(row[2]),
            .uuid = std::string(row[1].starts_with('[') ? "" : row[1]),
            .capability = row.size() > 4 ? parse_compute_capability(row[4]) : std::nullopt,
            .memory_mib = parse_mib(row[3])};
    gpu.token = gpu.uuid.empty() ? std::to_string(gpu.index) : gpu.uuid;
    add_once(std::move(gpu), gpus);
  }
  return gpus;
}

std::vector<Gpu> visible_gpus(const std::vector<Gpu>& all, std::string_view visible,
                              Diagnostics& diagnostics) {
  std::vector<Gpu> gpus;
  for (std::string_view token : split(visible, ',')) {
    token = trim(token);
    const Gpu* named = gpu_named_by(all, token);
    if (named == nullptr || gpus.size() == k_max_gpus) {
      if (!all.empty() && !token.empty() && token != "-1") {
        diagnostics.warning(
            {}, fmt::format("CUDA_VISIBLE_DEVICES: '{}' names no GPU of this machine; as in CUDA, it "
                            "and those after it are left out",
                            token));
      }
      break;
    }
    Gpu gpu = *named;
    gpu.token = token;
    if (is_mig_instance(gpu)) {
      gpu.memory_mib.reset();  // nvidia-smi reports only the memory of the whole GPU
      gpu.uuid.clear();
      gpu.index = static_cast<int>(gpus.size());
    }
    add_once(std::move(gpu), gpus);
  }
  return gpus;
}

Probe probe_gpus() {
  const std::string fields = "--query-gpu=index,uuid,name,memory.total";
  auto answer = query(fields + ",compute_cap");
  if (answer && answer->status && parse_gpu_rows(answer->out).empty()) {
    answer = query(fields);  // older drivers do not know compute_cap
  }
  if (!answer) {
    return {.error = answer.error().message, .tool_missing = true};
  }
  if (!answer->status) {
    return {.error = fmt::format("nvidia-smi did not answer within {}; the driver may be stuck",
                                 format_duration(k_query_timeout))};
  }
  // If one of several GPUs has fallen off the bus, nvidia-smi fails but still lists the others.
  Probe probe{.gpus = parse_gpu_rows(answer->out)};
  if (!answer->succeeded()) {
    probe.error =
        fmt::format("nvidia-smi failed with {}: {}", to_string(*answer->status),
                    abridged(trim(probe.gpus.empty() ? answer->out + answer->err : answer->err), 300));
  }
  return probe;
}

std::vector<GpuUser> parse_user_rows(std::string_view output) {
  std::vector<GpuUser> users;
  for (const auto& row : rows(output)) {
    if (const auto pid = row.size() >= 2 ? parse_id(row[1]) : std::nullopt) {
      users.push_back({std::string(row[0]), *pid, std::string(row.size() > 2 ? row[2] : "")});
    }
  }
  return users;
}

std::optional<std::vector<GpuUser>> query_gpu_users(const std::vector<std::string>& tolerated, int abort_fd) {
  const auto answer = query("--query-compute-apps=gpu_uuid,pid,process_name", abort_fd);
  if (!answer || !answer->succeeded()) {
    return std::nullopt;
  }
  auto users = parse_user_rows(answer->out);
  std::erase_if(users, [&](const GpuUser& user) { return any_wildcard_matches(tolerated, user.name); });
  return users;
}

std::map<std::string, long long> query_used_memory(int abort_fd) {
  std::map<std::string, long long> used;
  const Captured answer = query("--query-gpu=uuid,memory.used", abort_fd).value_or(Captured{});
  for (const auto& row : rows(answer.out)) {
    if (const auto mib = row.size() == 2 ? parse_mib(row[1]) : std::nullopt) {
      used.emplace(row[0], *mib);
    }
  }
  return used;
}

}  // namespace proctor
