#include "comm/collectives.hpp"

#include "comm/nccl_check.hpp"

namespace kernels {
namespace {

constexpr cudaStream_t k_default_stream = nullptr;

}  // namespace

void all_reduce(const Member& member, const Buffer<float>& input, const Buffer<float>& sums) {
  if (sums.size() > 0) {
    check(ncclAllReduce(input.data(), sums.data(), sums.size(), ncclFloat, ncclSum, member.communicator,
                        k_default_stream),
          "ncclAllReduce");
  }
}

void reduce_scatter(const Member& member, const Buffer<float>& input, const Buffer<float>& sums) {
  if (sums.size() > 0) {
    check(ncclReduceScatter(input.data(), sums.data(), sums.size(), ncclFloat, ncclSum, member.communicator,
                            k_default_stream),
          "ncclReduceScatter");
  }
}

void all_gather(const Member& member, const DeviceMemory& input, const DeviceMemory& output) {
  if (input.bytes() > 0) {
    check(ncclAllGather(input.data(), output.data(), input.bytes(), ncclUint8, member.communicator,
                        k_default_stream),
          "ncclAllGather");
  }
}

void broadcast(const Member& member, int root, const DeviceMemory& input, const DeviceMemory& output) {
  if (output.bytes() > 0) {
    check(ncclBroadcast(input.data(), output.data(), output.bytes(), ncclUint8, root, member.communicator,
                        k_default_stream),
          "ncclBroadcast");
  }
}

void send(const Member& member, int peer, const float* data, std::size_t count) {
  if (count > 0) {
    check(ncclSend(data, count, ncclFloat, peer, member.communicator, k_default_stream), "ncclSend");
  }
}

void receive(const Member& member, int peer, float* data, std::size_t count) {
  if (count > 0) {
    check(ncclRecv(data, count, ncclFloat, peer, member.communicator, k_default_stream), "ncclRecv");
  }
}

}  // namespace kernels
