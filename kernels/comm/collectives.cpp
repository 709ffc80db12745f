#include "comm/collectives.hpp"

#include "comm/nccl_check.hpp"

namespace kernels {
namespace {

constexpr cudaStream_t k_default_stream = nullptr;

void sum_over_ranks(const RankContext& context, const void* input, void* sums, std::size_t count,
                    ncclDataType_t type) {
  if (count > 0) {
    check(ncclAllReduce(input, sums, count, type, ncclSum, join_group(context), k_default_stream),
          "ncclAllReduce");
  }
}

}  // namespace

void all_reduce(const RankContext& context, const Buffer<float>& input, const Buffer<float>& sums) {
  sum_over_ranks(context, input.data(), sums.data(), sums.size(), ncclFloat);
}

void all_reduce_bf16(const RankContext& context, const Buffer<std::uint16_t>& input,
                     const Buffer<std::uint16_t>& sums) {
  sum_over_ranks(context, input.data(), sums.data(), sums.size(), ncclBfloat16);
}

void reduce_scatter(const RankContext& context, const Buffer<float>& input, const Buffer<float>& sums) {
  if (sums.size() > 0) {
    check(ncclReduceScatter(input.data(), sums.data(), sums.size(), ncclFloat, ncclSum, join_group(context),
                            k_default_stream),
          "ncclReduceScatter");
  }
}

void all_gather(const RankContext& context, const DeviceMemory& input, const DeviceMemory& output) {
  if (input.bytes() > 0) {
    check(ncclAllGather(input.data(), output.data(), input.bytes(), ncclUint8, join_group(context),
                        k_default_stream),
          "ncclAllGather");
  }
}

void broadcast(const RankContext& context, int root, const DeviceMemory& input, const DeviceMemory& output) {
  if (output.bytes() > 0) {
    check(ncclBroadcast(input.data(), output.data(), output.bytes(), ncclUint8, root, join_group(context),
                        k_default_stream),
          "ncclBroadcast");
  }
}

void send(const RankContext& context, int peer, const float* data, std::size_t count) {
  if (count > 0) {
    check(ncclSend(data, count, ncclFloat, peer, join_group(context), k_default_stream), "ncclSend");
  }
}

void receive(const RankContext& context, int peer, float* data, std::size_t count) {
  if (count > 0) {
    check(ncclRecv(data, count, ncclFloat, peer, join_group(context), k_default_stream), "ncclRecv");
  }
}

}  // namespace kernels
