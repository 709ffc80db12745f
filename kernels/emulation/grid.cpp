// This file must not be instrumented, because the fibers share its state without any synchronisation that
// ThreadSanitizer can see.
#include "emulation/grid.hpp"

#include <array>

#include "emulation/fiber.hpp"

kernels::emulation::Index threadIdx, blockIdx, blockDim, gridDim;

namespace kernels::emulation {
namespace {

constexpr unsigned k_lanes = 32;

// A reusable barrier. A thread can be at most one round ahead of the others, so the data of a round is
// double-buffered.
struct Barrier {
  unsigned round = 0;
  unsigned arrived = 0;
};

struct Warp {
  Barrier barrier;
  std::array<std::array<std::uint32_t, k_lanes>, 2> values{};
};

struct Thread {
  Fiber* fiber = nullptr;  // never freed, because creating a fiber is slow under ThreadSanitizer
  const Barrier* awaited = nullptr;
  unsigned awaited_round = 0;
  bool finished = false;

  bool can_run() const { return !finished && (awaited == nullptr || awaited->round != awaited_round); }
};

struct Block {
  void (*kernel)(const void*) = nullptr;
  const void* arguments = nullptr;
  std::array<Thread, k_max_block_threads> threads;
  std::array<Warp, k_max_block_threads / k_lanes> warps;
  Barrier barrier;
  std::array<std::uint64_t, 2> barrier_tokens{};
  std::uint64_t start_token = 0;
  std::uint64_t end_token = 0;
} block;

void arrive_and_wait(Barrier& barrier, unsigned expected) {
  if (++barrier.arrived == expected) {
    barrier.arrived = 0;
    ++barrier.round;
    return;
  }
  Thread& self = block.threads[threadIdx.x];
  self.awaited = &barrier;
  self.awaited_round = barrier.round;
  self.fiber->suspend();
  self.awaited = nullptr;
}

void thread_main() {
  Thread& self = block.threads[threadIdx.x];
  while (true) {
    tsan_acquire(&block.start_token);
    block.kernel(block.arguments);
    tsan_release(&block.end_token);
    self.finished = true;
    self.fiber->suspend();
  }
}

void abandon_block() {
  for (unsigned index = 0; index < blockDim.x; ++index) {
    block.threads[index].awaited = nullptr;
    block.threads[index].fiber->rewind();
    block.warps[index / k_lanes].barrier.arrived = 0;
  }
  block.barrier.arrived = 0;
}

GridResult run_block() {
  for (unsigned index = 0; index < blockDim.x; ++index) {
    block.threads[index].finished = false;
  }
  tsan_release(&block.start_token);
  unsigned unfinished = blockDim.x;
  while (unfinished > 0) {
    bool progressed = false;
    for (unsigned index = 0; index < blockDim.x; ++index) {
      Thread& thread = block.threads[index];
      if (thread.can_run()) {
        threadIdx.x = index;
        thread.fiber->resume();
        progressed = true;
        unfinished -= thread.finished ? 1 : 0;
      }
    }
    if (!progressed) {
      abandon_block();
      return GridResult::Diverged;
    }
  }
  tsan_acquire(&block.end_token);
  return GridResult::Finished;
}

}  // namespace

GridResult run_grid(unsigned blocks, unsigned threads, void (*kernel)(const void*), const void* arguments) {
  for (unsigned index = 0; index < threads; ++index) {
    if (block.threads[index].fiber == nullptr) {
      block.threads[index].fiber = new Fiber(thread_main);
    }
  }
  block.kernel = kernel;
  block.arguments = arguments;
  gridDim.x = blocks;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    if (run_block() == GridResult::Diverged) {
      return GridResult::Diverged;
    }
  }
  return GridResult::Finished;
}

void block_barrier() {
  void* token = &block.barrier_tokens[block.barrier.round % 2];
  tsan_release(token);
  arrive_and_wait(block.barrier, blockDim.x);
  tsan_acquire(token);
}

std::uint32_t warp_shuffle(std::uint32_t value, unsigned source_lane) {
  Warp& warp = block.warps[threadIdx.x / k_lanes];
  auto& values = warp.values[warp.barrier.round % 2];
  values[threadIdx.x % k_lanes] = value;
  arrive_and_wait(warp.barrier, k_lanes);
  return values[source_lane % k_lanes];
}

}  // namespace kernels::emulation
