#pragma once

#include <cstdint>
#include <vector>

#include "comm/communicator.hpp"
#include "runtime/buffer.hpp"

namespace kernels {

// Expert e lives on rank e % ranks, so ranks may hold different numbers of experts, or none.
struct ExpertLayer {
  std::size_t experts;
  std::size_t top_k;  // at least 1
  std::size_t width;
};

// The two all-to-all exchanges of a mixture-of-experts layer. Every outer vector has one item for each of
// Communicator::contexts(), and each buffer is on the device of that context.
class ExpertExchange {
 public:
  using Buffers = std::vector<Buffer<float>>;

  // `choices` holds tokens x top_k expert numbers. The constructor communicates: the ranks tell each other
  // how many rows to expect.
  ExpertExchange(Communicator& comm, const ExpertLayer& layer,
                 const std::vector<std::vector<std::uint32_t>>& choices);

  // Returns, for each rank, the rows of the tokens that chose one of its experts. The rows are sorted by
  // expert, then by source rank, then by token.
  Buffers dispatch(const Buffers& tokens);
  // Takes the experts' outputs in the order that `dispatch` returned, and returns the weighted sum of each
  // token's outputs. `weights` holds tokens x top_k values.
  Buffers combine(const Buffers& expert_outputs, const Buffers& weights);

 private:
  // Consecutive rows that go to, or come from, one rank.
  struct Segment {
    int peer;
    std::size_t rows;
  };

  struct Route {
    Buffer<std::uint32_t> token_of_slot;  // a slot is a row's index after sorting by expert
    Buffer<std::uint32_t> slot_of_choice;
    std::vector<Segment> token_side;
    std::vector<Segment> expert_side;
  };

  using Side = std::vector<Segment> Route::*;

  void exchange_counts();
  Buffers exchange(const std::string& operation, const Buffers& rows, Side from, Side to);

  Communicator& m_comm;
  ExpertLayer m_layer;
  std::vector<Route> m_routes;
};

}  // namespace kernels
