#pragma once

// The program that runs inside a cluster job. It passes requests from the job's folder to one agent for each
// slot, and appends the agents' replies to the job's journal.

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

// The two files in a job's folder. Only the controller appends to the first, and only the job to the second.
inline constexpr const char* k_requests_file = "/orders";
inline constexpr const char* k_journal_file = "/journal";
// A file in the run's folder on a host. The link renews its time of modification while it hears the
// controller.
inline constexpr const char* k_lease_file = "/lease";

// Makes a job's folder and its two files, unless they exist.
Result<> make_job_folder(const std::string& folder);

// What a job reports about its GPUs when it starts.
enum class GpuProbe {
  none,     // it has none
  devices,  // their names in CUDA_VISIBLE_DEVICES, their memory and their health
  type,     // their type too, because the stage leaves it open or it is to be checked
};

struct RelayOptions {
  std::string folder;
  Seconds patience{};  // how long it waits for a controller, which may have died
  GpuProbe probe = GpuProbe::none;
  // Set if the job has a host of its own. It then ends its tests and exits when the lease has not been
  // renewed for this long, and `patience` does not apply.
  std::optional<Seconds> lease;
};

std::vector<std::string> relay_command(const std::string& program, const RelayOptions& options);
std::vector<std::string> with_lease(std::vector<std::string> relay_command, Seconds lease);
// Reads the arguments that those two put after the program. Returns nothing for any others.
std::optional<RelayOptions> parse_relay_arguments(const std::vector<std::string>& arguments);

// Returns when the job is told to end, or has waited for the controller for too long.
Result<> run_relay(const RelayOptions& options);

}  // namespace proctor
