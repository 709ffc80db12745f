#pragma once

#include <cstdint>
#include <vector>

#include "comm/team.hpp"
#include "runtime/buffer.hpp"

namespace kernels {

// Expert e lives on rank e % ranks, so ranks may hold different numbers of experts, or none.
struct ExpertLayer {
  std::size_t experts;
  std::size_t top_k;  // at least 1
  std::size_t width;
};

// The two all-to-all exchanges of a mixture-of-experts layer. Every outer vector has one item for each of the
// team's members, and each buffer is on that member's device.
class ExpertExchange {
 public:
  using Buffers = std::vector<Buffer<float>>;

  // `choices` is tokens x top_k expert numbers. The ranks tell each other how many rows to expect.
  ExpertExchange(Team& team, const ExpertLayer& layer,
                 const std::vector<std::vector<std::uint32_t>>& choices);

  // Gives each member the rows that chose its experts: by expert, then by the rank they come from, then by
  // token.
  Buffers dispatch(const Buffers& tokens);
  // Takes the experts' outputs in that order, and gives each token the sum of its own, weighted by tokens x
  // top_k.
  Buffers combine(const Buffers& expert_outputs, const Buffers& weights);

 private:
  // Consecutive rows that go to, or come from, one rank.
  struct Run {
    int peer;
    std::size_t rows;
  };

  struct Route {
    Buffer<std::uint32_t> token_of_slot;  // a slot is a row's place once sorted by expert
    Buffer<std::uint32_t> slot_of_choice;
    std::vector<Run> token_side;
    std::vector<Run> expert_side;
  };

  using Side = std::vector<Run> Route::*;

  void learn_expert_sides();
  Buffers exchange(const std::string& operation, const Buffers& rows, Side from, Side to);

  Team& m_team;
  ExpertLayer m_layer;
  std::vector<Route> m_routes;
};

}  // namespace kernels
