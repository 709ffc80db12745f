#include <nccl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "emulation/machine.hpp"
#include "emulation/platform.hpp"
#include "emulation/transport.hpp"

namespace kernels::emulation {

struct World {
  explicit World(int size) : ranks(size), transport(size) {}

  int ranks;
  Transport transport;
  std::set<int> joined;
  std::set<int> devices;
  std::set<int> finalized;
};

}  // namespace kernels::emulation

namespace emu = kernels::emulation;
using emu::Call;
using emu::World;

struct ncclComm {
  std::shared_ptr<World> world;
  int rank;
  int device;
  std::shared_ptr<bool> aborted = std::make_shared<bool>(false);
  // A group's calls reach the stream only when the caller next asks for the communicator's state.
  std::vector<std::shared_ptr<Call>> unlaunched{};
  bool grouping = false;
  std::thread::id issuer = std::this_thread::get_id();  // of its last group
};

namespace {

std::uint64_t last_id = 0;
std::map<std::uint64_t, std::weak_ptr<World>> worlds;
thread_local bool in_group = false;
thread_local bool group_is_empty = true;
thread_local std::vector<ncclComm*> grouped;
thread_local const char* last_error = "";

ncclResult_t fail(ncclResult_t result, const char* reason) {
  last_error = reason;
  return result;
}

bool awaits_other_ranks(const ncclComm& comm) {
  const World& world = *comm.world;
  return std::ssize(world.joined) < world.ranks ||
         (world.finalized.contains(comm.rank) && std::ssize(world.finalized) < world.ranks);
}

ncclResult_t join_group(ncclComm* comm) {
  if (comm == nullptr || !in_group) {
    return fail(ncclInvalidUsage, "a call needs a communicator and a group");
  }
  group_is_empty = false;
  if (!comm->grouping) {
    if (awaits_other_ranks(*comm) || !comm->unlaunched.empty() ||
        comm->world->finalized.contains(comm->rank)) {
      return fail(ncclInvalidUsage, "the communicator is still in progress, or finalized");
    }
    comm->grouping = true;
    comm->issuer = std::this_thread::get_id();
    grouped.push_back(comm);
  }
  return ncclSuccess;
}

std::size_t size_of(ncclDataType_t type) {
  return type == ncclFloat ? sizeof(float) : type == ncclBfloat16 ? sizeof(std::uint16_t) : 1;
}

bool repeats_a_message(const ncclComm& comm, Call::Kind kind, int peer) {
  return (kind == Call::Kind::Send || kind == Call::Kind::Receive) &&
         std::any_of(comm.unlaunched.begin(), comm.unlaunched.end(),
                     [&](const auto& call) { return call->kind == kind && call->peer == peer; });
}

ncclResult_t add_call(ncclComm* comm, Call::Kind kind, const void* from, void* to, std::size_t count,
                      ncclDataType_t type, int peer = 0) {
  const auto lock = emu::lock_machine();
  if (const ncclResult_t result = join_group(comm); result != ncclSuccess) {
    return result;
  }
  const int ranks = comm->world->ranks;
  const std::size_t bytes = count * size_of(type);
  const std::size_t read =
      kind == Call::Kind::Receive ? 0 : bytes * (kind == Call::Kind::ReduceScatter ? ranks : 1);
  const std::size_t written =
      kind == Call::Kind::Send ? 0 : bytes * (kind == Call::Kind::AllGather ? ranks : 1);
  if (!emu::device_owns(comm->device, from, read) || !emu::device_owns(comm->device, to, written)) {
    return fail(ncclInvalidArgument, "a buffer is too short, or not on the communicator's device");
  }
  if (peer < 0 || peer >= ranks) {
    return fail(ncclInvalidArgument, "no such rank");
  }
  if (repeats_a_message(*comm, kind, peer)) {
    return fail(ncclInvalidUsage, "several messages for one peer in a group can hang NCCL before 2.29.7");
  }
  comm->unlaunched.push_back(std::make_shared<Call>(Call{kind, from, to, bytes, peer, type == ncclBfloat16}));
  return ncclSuccess;
}

void launch_group(ncclComm& comm) {
  emu::enqueue(comm.device, [world = comm.world, rank = comm.rank, aborted = comm.aborted,
                             calls = std::exchange(comm.unlaunched, {}), posted = false]() mutable {
    if (!std::exchange(posted, true)) {
      for (const auto& call : calls) {
        world->transport.post(rank, call);
      }
    }
    return *aborted || std::all_of(calls.begin(), calls.end(), [](const auto& call) { return call->done; });
  });
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t result) {
  switch (result) {
    case ncclSuccess:
      return "no error";
    case ncclInvalidArgument:
      return "invalid argument";
    case ncclInvalidUsage:
      return "invalid usage";
    case ncclInProgress:
      return "in progress";
  }
  return "unknown result";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  return last_error;
}

ncclResult_t ncclGetVersion(int* version) {
  *version = emu::nccl_library_version();
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const auto lock = emu::lock_machine();
  id->number = ++last_id;
  worlds[id->number];
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  const auto lock = emu::lock_machine();
  group_is_empty = false;
  if (config->blocking != 0 || !worlds.contains(id.number) || rank < 0 || rank >= ranks) {
    return fail(ncclInvalidArgument, "a blocking communicator, an unknown id, or a rank out of range");
  }
  std::shared_ptr<World> world = worlds[id.number].lock();
  if (!world) {
    worlds[id.number] = world = std::make_shared<World>(ranks);
  }
  int device = 0;
  cudaGetDevice(&device);
  if (world->ranks != ranks || !world->devices.insert(device).second || !world->joined.insert(rank).second) {
    return fail(ncclInvalidUsage, "the ranks disagree on their number, or two share a rank or a device");
  }
  *comm = new ncclComm{world, rank, device};
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  const auto lock = emu::lock_machine();
  if (comm->world->transport.saw_mismatch()) {
    *state = fail(ncclInvalidUsage, "the ranks' calls do not match");
  } else if (!comm->unlaunched.empty()) {
    launch_group(*comm);
    *state = ncclInProgress;
  } else {
    *state = awaits_other_ranks(*comm) ? ncclInProgress : ncclSuccess;
  }
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  const auto lock = emu::lock_machine();
  const ncclResult_t result = join_group(comm);
  if (result == ncclSuccess) {
    comm->world->finalized.insert(comm->rank);
  }
  return result;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  const auto lock = emu::lock_machine();
  const std::unique_ptr<ncclComm> owned(comm);
  cudaSetDevice(comm->device);  // like ncclCommAbort, it can change the current device before NCCL 2.27.6
  return std::ssize(comm->world->finalized) == comm->world->ranks
             ? ncclSuccess
             : fail(ncclInvalidUsage, "destroyed before every rank had finalized");
}

// Before NCCL 2.27, the state of a group is local to the thread that issued it, and an abort resets that
// state without a lock.
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  const auto lock = emu::lock_machine();
  if (comm->issuer != std::this_thread::get_id()) {
    std::fputs("ncclCommAbort on another thread than the last group's races before NCCL 2.27\n", stderr);
    std::_Exit(EXIT_FAILURE);
  }
  cudaSetDevice(comm->device);
  *comm->aborted = true;
  comm->world->transport.disconnect();
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  group_is_empty = true;
  return std::exchange(in_group, true) ? fail(ncclInvalidUsage, "groups do not nest here") : ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  const auto lock = emu::lock_machine();
  for (ncclComm* comm : std::exchange(grouped, {})) {
    comm->grouping = false;
  }
  if (!std::exchange(in_group, false)) {
    return fail(ncclInvalidUsage, "no group is open");
  }
  return group_is_empty ? fail(ncclInvalidUsage, "an empty group can crash NCCL 2.23 to 2.26")
                        : ncclInProgress;
}

ncclResult_t ncclAllReduce(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t /*op*/, ncclComm_t comm, cudaStream_t /*stream*/) {
  return add_call(comm, Call::Kind::AllReduce, from, to, count, type);
}

ncclResult_t ncclReduceScatter(const void* from, void* to, std::size_t count, ncclDataType_t type,
                               ncclRedOp_t /*op*/, ncclComm_t comm, cudaStream_t /*stream*/) {
  return add_call(comm, Call::Kind::ReduceScatter, from, to, count, type);
}

ncclResult_t ncclAllGather(const void* from, void* to, std::size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t /*stream*/) {
  return add_call(comm, Call::Kind::AllGather, from, to, count, type);
}

ncclResult_t ncclBroadcast(const void* from, void* to, std::size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t /*stream*/) {
  return add_call(comm, Call::Kind::Broadcast, from, to, count, type, root);
}

ncclResult_t ncclSend(const void* from, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t /*stream*/) {
  return add_call(comm, Call::Kind::Send, from, nullptr, count, type, peer);
}

ncclResult_t ncclRecv(void* to, std::size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t /*stream*/) {
  return add_call(comm, Call::Kind::Receive, nullptr, to, count, type, peer);
}
