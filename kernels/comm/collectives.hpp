// NCCL's operations on whole buffers, for use inside Communicator::run. An operation on zero elements does
// not call NCCL.
#pragma once

#include <cstddef>
#include <cstdint>

#include "comm/communicator.hpp"
#include "runtime/buffer.hpp"

namespace kernels {

void all_reduce(const RankContext& context, const Buffer<float>& input, const Buffer<float>& sums);
void all_reduce_bf16(const RankContext& context, const Buffer<std::uint16_t>& input,
                     const Buffer<std::uint16_t>& sums);
// `input` has the size of `sums` times the number of ranks. Each rank receives the sums of its own part.
void reduce_scatter(const RankContext& context, const Buffer<float>& input, const Buffer<float>& sums);
// `output` has the size of `input` times the number of ranks.
void all_gather(const RankContext& context, const DeviceMemory& input, const DeviceMemory& output);
void broadcast(const RankContext& context, int root, const DeviceMemory& input, const DeviceMemory& output);

// In one group, a rank may send one message to each peer and receive one from each. Hundreds of uneven
// messages in a group are reported to hang NCCL before 2.29.7.
void send(const RankContext& context, int peer, const float* data, std::size_t count);
void receive(const RankContext& context, int peer, float* data, std::size_t count);

}  // namespace kernels
