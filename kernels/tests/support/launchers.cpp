#include "tests/support/launchers.hpp"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "comm/nccl_version.hpp"
#include "runtime/host.hpp"
#include "tests/support/harness.hpp"

namespace kernels::testing {
namespace {

// NCCL's proxy and launch threads poll, as this thread does, so on one core they slow each other down. mpirun
// binds each rank to one core by default. In a Slurm job, the other cores may belong to someone else.
void make_room_for_nccl_threads() {
  if (is_bound_to_one_core() && std::getenv("SLURM_JOB_ID") == nullptr) {
    unbind_from_cores();
  }
  if (is_bound_to_one_core() && !is_emulated()) {
    print_line(
        "warning: this process has only one core, which lowers NCCL's bandwidth; under Slurm, set the "
        "stage's "
        "cpus_per_task");
  }
}

void prepare_for_nccl() {
  make_room_for_nccl_threads();
  try {
    require_supported_nccl();
  } catch (const BuildMismatch& mismatch) {
    exit_for(mismatch);
  }
}

std::string run_scenario(Communicator& comm, const Scenario& scenario) {
  const std::string faults = scenario(comm);
  comm.finish();
  return faults.empty() ? "" : "with " + std::to_string(comm.ranks()) + " ranks:\n" + faults;
}

std::string run_as_rank(const Placement& placement, const std::string& rendezvous_path,
                        const Scenario& scenario) {
  const int device = device_for(placement, device_count());
  open_device(device);
  Communicator comm(placement, device, rendezvous_path, watchdog_limit());
  return run_scenario(comm, scenario);
}

std::string as_emulated_processes(const Scenario& scenario) {
  const ScratchPath scratch;  // shared, so that each rendezvous must ignore the files of the earlier ones
  std::string faults;
  for (const int ranks : {3, 8, 2}) {
    const auto body = [&](const Placement& placement) {
      return run_as_rank(placement, scratch.path(), scenario);
    };
    for (const std::string& fault : on_rank_threads(ranks, body)) {
      faults += fault;
    }
  }
  return faults;
}

}  // namespace

std::string in_one_process(const Scenario& scenario) {
  prepare_for_nccl();
  const int devices = require_several_gpus();
  std::string faults;
  for (int ranks = is_emulated() ? 2 : devices; ranks <= devices; ++ranks) {
    Communicator comm(ranks, watchdog_limit());
    faults += run_scenario(comm, scenario);
  }
  return faults;
}

std::string as_one_process_per_rank(const Scenario& scenario) {
  prepare_for_nccl();
  require_devices(1);
  if (is_emulated()) {
    return as_emulated_processes(scenario);
  }
  const std::optional<Placement> placement = read_placement(std::getenv);
  if (!placement || placement->ranks < 2) {
    cannot_run("needs Proctor, srun or mpirun to start it as two or more processes");
  }
  const char* path = std::getenv("PROCTOR_RENDEZVOUS");
  if (path == nullptr || *path == '\0') {
    throw std::runtime_error("PROCTOR_RENDEZVOUS must name a file in a folder that every node sees");
  }
  return run_as_rank(*placement, path, scenario);
}

Seconds watchdog_limit() {
  constexpr double k_day = 86400;
  return Seconds(number_setting("PROCTOR_WATCHDOG_S", 120, k_day, "seconds, up to a day"));
}

ScratchPath::ScratchPath() : m_folder(std::filesystem::temp_directory_path() / "proctor-kernels-XXXXXX") {
  if (mkdtemp(m_folder.data()) == nullptr) {
    throw std::runtime_error("cannot create " + m_folder);
  }
}

ScratchPath::~ScratchPath() {
  std::error_code ignored;
  std::filesystem::remove_all(m_folder, ignored);
}

std::vector<std::string> on_rank_threads(int ranks,
                                         const std::function<std::string(const Placement&)>& body) {
  std::vector<std::string> results(ranks);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        select_device(rank);
        results[rank] = body({rank, ranks, rank});
      } catch (const std::exception& error) {
        results[rank] = error.what();
      }
    });
  }
  threads.clear();
  return results;
}

}  // namespace kernels::testing
