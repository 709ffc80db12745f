#include "gpu/sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr const char* k_ecc_field = "ecc.errors.uncorrected.volatile.total";

std::vector<std::string_view> cells_of(std::string_view line) {
  auto cells = split(line, ',');
  std::ranges::transform(cells, cells.begin(), trim);
  return cells;
}

// Parses an index or a process id. A cast alone would turn a garbled number into another GPU's or process's.
std::optional<int> parse_id(std::string_view text) {
  const long long id = parse_integer(text).value_or(-1);
  return id >= 0 && id <= std::numeric_limits<int>::max() ? std::optional(static_cast<int>(id))
                                                          : std::nullopt;
}

std::optional<long long> parse_mib(std::string_view text) {
  constexpr long long k_most_mib = 1LL << 40;  // so that no sum overflows
  const auto mib = parse_integer(text);
  return mib >= 0 && mib <= k_most_mib ? mib : std::nullopt;
}

// A value that cannot be read is replaced by the reason in brackets, such as "[N/A]" or "[GPU is lost]".
class StatusRow {
 public:
  StatusRow(std::string_view line, const std::vector<std::string>& fields)
      : m_cells(cells_of(line)), m_fields(fields) {}

  bool has_basic_fields() const { return m_cells.size() >= k_basic_gpu_fields; }

  std::string_view operator[](std::string_view field) const {
    const auto column = static_cast<size_t>(std::ranges::find(m_fields, field) - m_fields.begin());
    return column < std::min(m_cells.size(), m_fields.size()) ? m_cells[column] : "";
  }

  bool is_set(std::string_view field) const {
    const std::string_view value = (*this)[field];
    return value == "Yes" || value == "Enabled" || parse_integer(value) > 0;
  }

  bool says(std::string_view reason) const {
    return std::ranges::any_of(m_cells, [&](std::string_view cell) { return contains(lower(cell), reason); });
  }

 private:
  std::vector<std::string_view> m_cells;
  const std::vector<std::string>& m_fields;
};

std::string offline_fault(const StatusRow& row) {
  if (row.says("gpu is lost")) {
    return "it has fallen off the bus";
  }
  if (row.says("requires reset") || row.is_set("reset_status.reset_required")) {
    return "it needs a reset";
  }
  // Some healthy GPUs give this error for a sensor, so only the basic fields count.
  for (const char* field : {"uuid", "name", "memory.total", "memory.used"}) {
    if (contains(row[field], "Unknown Error")) {
      return fmt::format("nvidia-smi gives 'Unknown Error' for its {}", field);
    }
  }
  // The actions are "Reset", "Reboot", "Drain P2P" and "Drain and Reset", and later drivers add more.
  const std::string action = lower(row["gpu_recovery_action"]);
  const bool needs_recovery =
      contains(action, "reset") || contains(action, "reboot") || contains(action, "drain");
  return needs_recovery ? fmt::format("it needs the recovery action '{}'",
                                      abridged(printable_line(row["gpu_recovery_action"]), 40))
                        : "";
}

// The aggregate count of errors is not used, because it outlasts the reset that repairs the GPU.
std::string memory_fault(const StatusRow& row) {
  if (const auto errors = parse_integer(row[k_ecc_field]); errors > 0) {
    return "it has " + counted(static_cast<size_t>(*errors), "uncorrectable ECC error");
  }
  if (row.is_set("remapped_rows.failure")) {
    return "it has faulty memory that could not be remapped";
  }
  if (row.is_set("remapped_rows.pending") || row.is_set("retired_pages.pending") ||
      row.is_set("reset_status.drain_and_reset_recommended")) {
    return "it needs a reset to take faulty memory out of use";
  }
  return "";
}

GpuStatus status_from(const StatusRow& row, int index) {
  GpuStatus status{.gpu = {.index = index,
                           .name = std::string(row["name"]),
                           .uuid = std::string(row["uuid"].starts_with('[') ? "" : row["uuid"]),
                           .capability = parse_compute_capability(row["compute_cap"]),
                           .memory_mib = parse_mib(row["memory.total"])},
                   .has_display = row.is_set("display_active")};
  status.gpu.token = status.gpu.uuid.empty() ? std::to_string(index) : status.gpu.uuid;
  if (std::string offline = offline_fault(row); !offline.empty()) {
    status.fault = {status.gpu.uuid, std::move(offline), true};
  } else if (std::string faulty = memory_fault(row); !faulty.empty()) {
    status.fault = {status.gpu.uuid, std::move(faulty), false};
  }
  // With ATS, as on Grace Hopper, Linux manages the GPU's memory, and keeps pages after their process ends.
  if (row["addressing_mode"] != "ATS") {
    status.used_mib = parse_mib(row["memory.used"]);
  }
  return status;
}

}  // namespace

std::vector<std::string> uuids_of(const std::vector<Gpu>& gpus) {
  std::vector<std::string> uuids(gpus.size());
  std::ranges::transform(gpus, uuids.begin(), &Gpu::uuid);
  return uuids;
}

const GpuStatus* GpuSample::find(std::string_view uuid) const {
  const auto found =
      std::ranges::find_if(gpus, [&](const GpuStatus& status) { return status.gpu.uuid == uuid; });
  return found == gpus.end() ? nullptr : &*found;
}

// The last two are asked for only because a GPU that needs a reset says so in place of their values.
const std::vector<std::string>& gpu_fields() {
  static const std::vector<std::string> fields{"index",
                                               "uuid",
                                               "name",
                                               "memory.total",
                                               "compute_cap",
                                               "memory.used",
                                               "display_active",
                                               "addressing_mode",
                                               k_ecc_field,
                                               "retired_pages.pending",
                                               "remapped_rows.pending",
                                               "remapped_rows.failure",
                                               "reset_status.reset_required",
                                               "reset_status.drain_and_reset_recommended",
                                               "gpu_recovery_action",
                                               "pstate",
                                               "temperature.gpu"};
  return fields;
}

std::vector<GpuStatus> parse_status_rows(std::string_view output, const std::vector<std::string>& fields) {
  std::vector<GpuStatus> gpus;
  for (const std::string_view line : lines(output)) {
    const StatusRow row(line, fields);
    const auto index = row.has_basic_fields() ? parse_id(row["index"]) : std::nullopt;
    if (!index || gpus.size() == k_max_gpus) {
      continue;
    }
    // A GPU that is listed twice would be handed to two tests at once.
    GpuStatus status = status_from(row, *index);
    if (std::ranges::none_of(gpus, [&](const GpuStatus& other) {
          return other.gpu.index == *index || other.gpu.token == status.gpu.token;
        })) {
      gpus.push_back(std::move(status));
    }
  }
  return gpus;
}

std::vector<Gpu> parse_gpu_rows(std::string_view output) {
  std::vector<Gpu> gpus;
  for (GpuStatus& status : parse_status_rows(output)) {
    gpus.push_back(std::move(status.gpu));
  }
  return gpus;
}

std::string parse_lost_lines(std::string_view output) {
  std::vector<std::string> found;
  for (const std::string_view line : lines(output)) {
    if (contains(line, "the device handle for")) {
      found.emplace_back(trim(line));
    }
  }
  return abridged(printable_line(join(found, "; ")), 300);
}

std::vector<GpuUser> parse_user_rows(std::string_view output) {
  std::vector<GpuUser> users;
  for (const std::string_view line : lines(output)) {
    const auto cells = cells_of(line);
    const auto pid = cells.size() >= 2 ? parse_id(cells[1]) : std::nullopt;
    if (!pid) {
      continue;
    }
    // A name may hold commas.
    const bool has_memory = cells.size() >= 4;
    const std::vector<std::string> name(cells.begin() + 2, cells.end() - (has_memory ? 1 : 0));
    users.push_back(
        {std::string(cells[0]), *pid, join(name, ","), has_memory ? parse_mib(cells.back()) : std::nullopt});
  }
  return users;
}

}  // namespace proctor
