#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

namespace kernels::emulation {

// One rank's part in an operation. Reductions are sums of floats.
struct Call {
  enum class Kind { AllReduce, ReduceScatter, AllGather, Broadcast, Send, Receive };

  Kind kind;
  const void* from;
  void* to;
  std::size_t bytes;  // of one rank's share
  int peer;           // or the root
  bool done = false;
};

// Moves the data of one emulated communicator. A call is done once its partners have been posted too.
class Fabric {
 public:
  explicit Fabric(int ranks);

  void post(int rank, const std::shared_ptr<Call>& call);
  // After this nothing completes: a rank has left, and its buffers with it.
  void sever() { m_severed = true; }
  // Whether partners differed in kind, size or root. Real NCCL would hang or corrupt data.
  bool saw_mismatch() const { return m_saw_mismatch; }

 private:
  using Queue = std::deque<std::shared_ptr<Call>>;

  void match_collective();
  void match_message(std::size_t link);
  void mismatch();

  std::size_t m_ranks;
  std::vector<Queue> m_collectives;  // by rank
  std::vector<Queue> m_sends;        // by sender x ranks + receiver, as are the receives
  std::vector<Queue> m_receives;
  bool m_severed = false;
  bool m_saw_mismatch = false;
};

}  // namespace kernels::emulation
