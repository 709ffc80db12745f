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
  // A rank sends each peer one message, whose rows are sorted by expert and then by token. A slot is a row's
  // index among all the rows that a rank sends in the dispatch, and an arrival is its index among those
  // received.
  struct Route {
    Buffer<std::uint32_t> token_of_slot;
    Buffer<std::uint32_t> slot_of_choice;
    std::vector<std::size_t> token_side;      // the number of rows for each peer's experts
    std::vector<std::size_t> expert_side{};   // the number of rows from each peer's tokens
    Buffer<std::uint32_t> arrival_of_row{0};  // a row is in the order that `dispatch` returns
    Buffer<std::uint32_t> row_of_arrival{0};
  };

  using Side = std::vector<std::size_t> Route::*;
  using Order = Buffer<std::uint32_t> Route::*;
  using Counts = std::vector<std::uint64_t>;

  Route route_tokens(const std::vector<std::uint32_t>& chosen, const Counts& counts) const;
  std::vector<Counts> exchange_counts(const std::vector<Counts>& counts);
  void route_arrivals(const RankContext& context, const Counts& all_counts);
  Buffers gather(const Buffers& rows, Order order) const;
  Buffers exchange(const std::string& operation, const Buffers& rows, Side from, Side to);

  Communicator& m_comm;
  ExpertLayer m_layer;
  std::vector<Route> m_routes;
};

}  // namespace kernels
