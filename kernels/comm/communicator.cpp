#include "comm/communicator.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "comm/nccl_check.hpp"
#include "comm/nccl_version.hpp"
#include "comm/watchdog.hpp"
#include "runtime/device.hpp"

namespace kernels {
namespace {

constexpr Seconds k_device_poll{50e-6};
constexpr Seconds k_file_poll{0.01};
// After an operation times out, how long the other ranks get to report that they are alive.
constexpr Seconds k_response_limit{5};
// How long a call that should return at once, such as ncclCommAbort, may block before the process is ended.
constexpr Seconds k_blocked_call{30};

std::string name_ranks(const std::vector<int>& ranks) {
  std::string names;
  for (const int rank : ranks) {
    names += (names.empty() ? "" : ", ") + std::to_string(rank);
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + names;
}

// NCCL keeps a group's state for each thread.
thread_local bool group_is_open = false;

ncclResult_t end_group() {
  return std::exchange(group_is_open, false) ? ncclGroupEnd() : ncclSuccess;
}

std::string new_id() {
  ncclUniqueId id{};
  check(ncclGetUniqueId(&id), "ncclGetUniqueId");
  return {reinterpret_cast<const char*>(&id), sizeof id};
}

}  // namespace

ncclComm* join_group(const RankContext& context) {
  if (!group_is_open) {
    check(ncclGroupStart(), "ncclGroupStart");
    group_is_open = true;
  }
  return context.handle;
}

Communicator::Communicator(int ranks, Seconds limit) : m_ranks(ranks), m_limit(limit) {
  for (int rank = 0; rank < ranks; ++rank) {
    m_contexts.push_back({m_contexts.size(), rank, rank, nullptr});
  }
  connect(new_id());
}

Communicator::Communicator(const Placement& placement, int device, const std::string& rendezvous_path,
                           Seconds limit)
    : m_ranks(placement.ranks),
      m_limit(limit),
      m_contexts{{0, placement.rank, device, nullptr}},
      m_rendezvous(std::in_place, rendezvous_path, placement, placement.rank == 0 ? new_id() : "") {
  // Wait for all ranks before calling NCCL, because NCCL cannot say which rank is missing.
  supervise("the rendezvous", [&](const Watchdog& watchdog) {
    watchdog.wait_until([&] { return m_rendezvous->try_exchange_id(); }, k_file_poll);
  });
  connect(m_rendezvous->id());
}

Communicator::~Communicator() {
  abort("the communicator was destroyed before it was finished");
}

void Communicator::connect(const std::string& id) {
  require_supported_nccl();
  ncclUniqueId unique_id{};
  if (id.size() != sizeof unique_id) {
    throw std::runtime_error("the rendezvous file holds no NCCL id");
  }
  std::memcpy(&unique_id, id.data(), sizeof unique_id);
  // Only a non-blocking communicator may be aborted in the middle of any call.
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  enter("NCCL initialisation");
  supervise("NCCL initialisation", [&](const Watchdog& watchdog) {
    issue(watchdog, [&](const RankContext& context) {
      join_group(context);
      check(ncclCommInitRankConfig(&m_contexts[context.index].handle, m_ranks, unique_id, context.rank,
                                   &config),
            "ncclCommInitRankConfig");
    });
  });
}

void Communicator::run(const std::string& operation, const Enqueue& enqueue) {
  enter(operation);
  supervise(operation, [&](const Watchdog& watchdog) {
    issue(watchdog, enqueue);
    await_devices(watchdog);
  });
}

Seconds Communicator::time(const std::string& operation, int repeats, const EnqueueRepeat& enqueue) {
  Seconds mean{};
  enter(operation);
  supervise(operation, [&](const Watchdog& watchdog) {
    const auto issue_repeat = [&](int repeat) {
      issue(watchdog, [&](const RankContext& context) { enqueue(context, repeat); });
    };
    issue_repeat(0);
    await_devices(watchdog);
    const Stopwatch stopwatch;
    for (int repeat = 1; repeat <= repeats; ++repeat) {
      issue_repeat(repeat);
    }
    await_devices(watchdog);
    mean = stopwatch.elapsed() / repeats;
  });
  return mean;
}

void Communicator::finish() {
  enter("NCCL shutdown");
  supervise("NCCL shutdown", [&](const Watchdog& watchdog) {
    issue(watchdog, [](const RankContext& context) {
      check(ncclCommFinalize(join_group(context)), "ncclCommFinalize");
    });
    for (RankContext& context : m_contexts) {
      const DeviceScope scope(context.device);  // before 2.27.6, NCCL can change the current device here
      check(ncclCommDestroy(std::exchange(context.handle, nullptr)), "ncclCommDestroy");
    }
  });
  m_closed = true;
}

// A rank counts as having arrived only once its GPU is idle, so that the error names a rank whose GPU is
// hung.
void Communicator::enter(const std::string& operation) {
  if (m_closed) {
    throw std::logic_error(operation + " was called on a communicator that has finished or failed");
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

// While a communicator's state is ncclInProgress, its work may not be on the stream yet and it accepts no
// other call. This function therefore waits for that state to end.
void Communicator::issue(const Watchdog& watchdog, const Enqueue& enqueue) {
  try {
    for (const RankContext& context : m_contexts) {
      const DeviceScope scope(context.device);
      enqueue(context);
    }
  } catch (...) {
    end_group();
    throw;
  }
  check(end_group(), "ncclGroupEnd");
  watchdog.wait_until([&] { return communicators_ready(); }, k_device_poll);
}

// This also polls the communicators, because a network error shows only there and leaves the stream waiting
// forever.
void Communicator::await_devices(const Watchdog& watchdog) const {
  watchdog.wait_until([&] { return communicators_ready() && busy_ranks().empty(); }, k_device_poll);
}

void Communicator::supervise(const std::string& operation, const Work& work) {
  supervise(
      operation, [this] { return diagnose_timeout(); }, work);
}

void Communicator::supervise(const std::string& operation, const std::function<std::string()>& explain,
                             const Work& work) {
  try {
    work(Watchdog(operation, m_limit, k_blocked_call, explain));
  } catch (const std::exception& error) {
    abort(error.what());
    throw;
  }
}

// The ranks abort one after another, on the thread that issued their groups, because before NCCL 2.27 an
// abort resets that thread's state without a lock. None waits for the next: the last abort of a process frees
// them all.
void Communicator::abort(const std::string& cause) {
  if (std::exchange(m_closed, true)) {
    return;
  }
  const Watchdog watchdog("ncclCommAbort", k_blocked_call, Seconds(0),
                          [&] { return "it was called because " + cause; });
  // This does not use DeviceScope, which can throw, because the destructor gets here too.
  int previous = 0;
  cudaGetDevice(&previous);
  for (RankContext& context : m_contexts) {
    if (context.handle != nullptr) {
      cudaSetDevice(context.device);
      ncclCommAbort(std::exchange(context.handle, nullptr));
    }
  }
  cudaSetDevice(previous);
}

bool Communicator::communicators_ready() const {
  bool ready = true;
  for (const RankContext& context : m_contexts) {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(context.handle, &state), "ncclCommGetAsyncError");
    check(state, ("NCCL on rank " + std::to_string(context.rank)).c_str());
    ready = ready && state == ncclSuccess;
  }
  return ready;
}

std::vector<int> Communicator::busy_ranks() const {
  std::vector<int> ranks;
  for (const RankContext& context : m_contexts) {
    const DeviceScope scope(context.device);
    if (!is_idle()) {
      ranks.push_back(context.rank);
    }
  }
  return ranks;
}

std::string Communicator::diagnose_timeout() const {
  if (m_rendezvous) {
    m_rendezvous->report_timeout();
    const std::vector<int> absent = m_rendezvous->absent();
    // Even if the faulty rank is already known, wait for the other ranks to time out too. Otherwise the abort
    // that follows would reach them as a network error, or complete their collective with wrong data.
    std::vector<int> unresponsive;
    const auto all_answered = [&] {
      unresponsive = m_rendezvous->unresponsive();
      return std::includes(absent.begin(), absent.end(), unresponsive.begin(), unresponsive.end());
    };
    poll_until(all_answered, std::min(m_limit, k_response_limit), k_file_poll);
    if (!absent.empty()) {
      return name_ranks(absent) + " never arrived";
    }
    if (!unresponsive.empty()) {
      return name_ranks(unresponsive) + " arrived, then fell silent";
    }
  }
  const std::vector<int> busy = busy_ranks();
  return "every rank arrived, but it is stuck " +
         (busy.empty() ? "inside NCCL" : "on the GPU of " + name_ranks(busy));
}

}  // namespace kernels
