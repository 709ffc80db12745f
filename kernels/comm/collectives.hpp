// NCCL's operations on whole buffers, for use inside Team::run. Empty ones are not passed on.
#pragma once

#include <cstddef>

#include "comm/team.hpp"
#include "runtime/buffer.hpp"

namespace kernels {

void all_reduce(const Member& member, const Buffer<float>& input, const Buffer<float>& sums);
// `input` is as long as `sums` times the ranks; each rank gets the sums of its own part.
void reduce_scatter(const Member& member, const Buffer<float>& input, const Buffer<float>& sums);
// `output` is as long as `input` times the ranks.
void all_gather(const Member& member, const DeviceMemory& input, const DeviceMemory& output);
void broadcast(const Member& member, int root, const DeviceMemory& input, const DeviceMemory& output);

// Between two ranks, sends meet receives in the order of the calls.
void send(const Member& member, int peer, const float* data, std::size_t count);
void receive(const Member& member, int peer, float* data, std::size_t count);

}  // namespace kernels
