#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

namespace kernels::emulation {

// One rank's part in an operation. Reductions are sums of floats, or of bfloat16 numbers.
struct Call {
  enum class Kind { AllReduce, ReduceScatter, AllGather, Broadcast, Send, Receive };

  Kind kind;
  const void* from;
  void* to;
  std::size_t bytes;  // of one rank's share
  int peer;           // the other rank, or the root of a broadcast
  bool bfloat16;
  bool done = false;
};

// Moves the data of one emulated communicator. A call completes once the other ranks have posted the matching
// calls.
class Transport {
 public:
  explicit Transport(int ranks);

  void post(int rank, const std::shared_ptr<Call>& call);
  // Called when a rank leaves. Its buffers may be freed, so no call completes after this.
  void disconnect() { m_disconnected = true; }
  // True if matching calls differed in kind, size or root. Real NCCL would hang or corrupt data.
  bool saw_mismatch() const { return m_saw_mismatch; }

 private:
  using Queue = std::deque<std::shared_ptr<Call>>;

  void match_collective();
  void match_message(std::size_t link);
  void mismatch();

  std::size_t m_ranks;
  std::vector<Queue> m_collectives;  // indexed by rank
  std::vector<Queue> m_sends;        // indexed by sender * ranks + receiver, like m_receives
  std::vector<Queue> m_receives;
  bool m_disconnected = false;
  bool m_saw_mismatch = false;
};

}  // namespace kernels::emulation
