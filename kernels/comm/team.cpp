#include "comm/team.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "comm/nccl_check.hpp"
#include "comm/watchdog.hpp"
#include "runtime/device.hpp"

namespace kernels {
namespace {

constexpr Seconds k_device_poll{50e-6};
constexpr Seconds k_file_poll{0.01};
// How long ranks that are alive get to say so, once an operation has timed out.
constexpr Seconds k_roll_call{5};
// How long a call that should return at once, ncclCommAbort among them, may block before the process is
// ended.
constexpr Seconds k_blocked_call{30};

std::string name_ranks(const std::vector<int>& ranks) {
  std::string names;
  for (const int rank : ranks) {
    names += (names.empty() ? "" : ", ") + std::to_string(rank);
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + names;
}

std::string new_id() {
  ncclUniqueId id{};
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return {reinterpret_cast<const char*>(&id), sizeof id};
}

}  // namespace

Team::Team(int ranks, Seconds limit) : m_ranks(ranks), m_limit(limit) {
  for (int rank = 0; rank < ranks; ++rank) {
    m_members.push_back({m_members.size(), rank, rank, nullptr});
  }
  connect(new_id());
}

Team::Team(const Placement& placement, int device, const std::string& rendezvous_path, Seconds limit)
    : m_ranks(placement.ranks),
      m_limit(limit),
      m_members{{0, placement.rank, device, nullptr}},
      m_rendezvous(std::in_place, rendezvous_path, placement, placement.rank == 0 ? new_id() : "") {
  // NCCL is not entered until all are here: it could not say who is missing.
  supervise("the rendezvous", [&](const Watchdog& watchdog) {
    watchdog.wait_until([&] { return m_rendezvous->try_meet(); }, k_file_poll);
  });
  connect(m_rendezvous->id());
}

Team::~Team() {
  abort("the team was dropped unfinished");
}

void Team::connect(const std::string& id) {
  ncclUniqueId unique_id{};
  if (id.size() != sizeof unique_id) {
    throw std::runtime_error("the rendezvous file holds no NCCL id");
  }
  std::memcpy(&unique_id, id.data(), sizeof unique_id);
  // Non-blocking, since only such a communicator may be aborted in the middle of any call.
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  enter("NCCL initialisation");
  supervise("NCCL initialisation", [&](const Watchdog& watchdog) {
    issue(watchdog, [&](const Member& member) {
      check(ncclCommInitRankConfig(&m_members[member.index].communicator, m_ranks, unique_id, member.rank,
                                   &config),
            "ncclCommInitRankConfig");
    });
  });
}

void Team::run(const std::string& operation, const Enqueue& enqueue) {
  enter(operation);
  supervise(operation, [&](const Watchdog& watchdog) {
    issue(watchdog, enqueue);
    await_devices(watchdog);
  });
}

Seconds Team::time(const std::string& operation, int repeats, const Enqueue& enqueue) {
  Seconds mean{};
  enter(operation);
  supervise(operation, [&](const Watchdog& watchdog) {
    issue(watchdog, enqueue);
    await_devices(watchdog);
    const Stopwatch stopwatch;
    for (int i = 0; i < repeats; ++i) {
      issue(watchdog, enqueue);
    }
    await_devices(watchdog);
    mean = stopwatch.elapsed() / repeats;
  });
  return mean;
}

void Team::finish() {
  enter("NCCL shutdown");
  supervise("NCCL shutdown", [&](const Watchdog& watchdog) {
    issue(watchdog,
          [](const Member& member) { check(ncclCommFinalize(member.communicator), "ncclCommFinalize"); });
    for (Member& member : m_members) {
      check(ncclCommDestroy(std::exchange(member.communicator, nullptr)), "ncclCommDestroy");
    }
  });
  m_spent = true;
}

// A rank counts as having arrived only once its GPU is free to take part, so a hung GPU gets the blame.
void Team::enter(const std::string& operation) {
  if (m_spent) {
    throw std::logic_error(operation + " was asked of a team that has finished or failed");
  }
  const auto explain = [&] {
    return name_ranks(busy_ranks()) + " never arrived: earlier GPU work is still running";
  };
  supervise(operation, explain, [&](const Watchdog& watchdog) {
    watchdog.wait_until([&] { return busy_ranks().empty(); }, k_device_poll);
    if (m_rendezvous) {
      m_rendezvous->enter_next_operation();
    }
  });
}

// Until a communicator leaves ncclInProgress its work may not be on the stream yet, and it takes no other
// call.
void Team::issue(const Watchdog& watchdog, const Enqueue& enqueue) {
  check(ncclGroupStart(), "ncclGroupStart");
  try {
    for (const Member& member : m_members) {
      const DeviceScope scope(member.device);
      enqueue(member);
    }
  } catch (...) {
    ncclGroupEnd();
    throw;
  }
  check(ncclGroupEnd(), "ncclGroupEnd");
  watchdog.wait_until([&] { return communicators_ready(); }, k_device_poll);
}

// Asks the communicators too: a network error shows there, and leaves the stream waiting for ever.
void Team::await_devices(const Watchdog& watchdog) const {
  watchdog.wait_until([&] { return communicators_ready() && busy_ranks().empty(); }, k_device_poll);
}

void Team::supervise(const std::string& operation, const Work& work) {
  supervise(
      operation, [this] { return blame(); }, work);
}

void Team::supervise(const std::string& operation, const std::function<std::string()>& explain,
                     const Work& work) {
  try {
    work(Watchdog(operation, m_limit, k_blocked_call, explain));
  } catch (const std::exception& error) {
    abort(error.what());
    throw;
  }
}

// NCCL may wait in one rank's abort for the other ranks of the node, so all of ours abort at once.
void Team::abort(const std::string& cause) {
  if (std::exchange(m_spent, true)) {
    return;
  }
  const Watchdog watchdog("ncclCommAbort", k_blocked_call, Seconds(0),
                          [&] { return "it was called because " + cause; });
  std::vector<std::jthread> aborts;
  for (Member& member : m_members) {
    if (member.communicator != nullptr) {
      aborts.emplace_back(
          [device = member.device, communicator = std::exchange(member.communicator, nullptr)] {
            cudaSetDevice(device);
            ncclCommAbort(communicator);
          });
    }
  }
}

bool Team::communicators_ready() const {
  bool ready = true;
  for (const Member& member : m_members) {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(member.communicator, &state), "ncclCommGetAsyncError");
    check(state, ("NCCL on rank " + std::to_string(member.rank)).c_str());
    ready = ready && state == ncclSuccess;
  }
  return ready;
}

std::vector<int> Team::busy_ranks() const {
  std::vector<int> ranks;
  for (const Member& member : m_members) {
    const DeviceScope scope(member.device);
    if (!is_idle()) {
      ranks.push_back(member.rank);
    }
  }
  return ranks;
}

std::string Team::blame() const {
  if (m_rendezvous) {
    m_rendezvous->give_up();
    const std::vector<int> absent = m_rendezvous->absent();
    // Even with the culprit known, the others get to time out first. The abort that follows would reach them
    // as a network error, or release their collective with garbage in it.
    std::vector<int> silent;
    const auto all_answered = [&] {
      silent = m_rendezvous->silent();
      return std::includes(absent.begin(), absent.end(), silent.begin(), silent.end());
    };
    poll_until(all_answered, std::min(m_limit, k_roll_call), k_file_poll);
    if (!absent.empty()) {
      return name_ranks(absent) + " never arrived";
    }
    if (!silent.empty()) {
      return name_ranks(silent) + " arrived, then fell silent";
    }
  }
  const std::vector<int> busy = busy_ranks();
  return "every rank arrived, but it is stuck " +
         (busy.empty() ? "inside NCCL" : "on the GPU of " + name_ranks(busy));
}

}  // namespace kernels
