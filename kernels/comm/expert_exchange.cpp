#include "comm/expert_exchange.hpp"

#include <numeric>
#include <stdexcept>

#include "comm/collectives.hpp"
#include "ops/routing.hpp"
#include "runtime/device.hpp"

namespace kernels {

ExpertExchange::ExpertExchange(Team& team, const ExpertLayer& layer,
                               const std::vector<std::vector<std::uint32_t>>& choices)
    : m_team(team), m_layer(layer) {
  for (const Member& member : team.members()) {
    const std::vector<std::uint32_t>& chosen = choices.at(member.index);
    std::vector<std::uint32_t> counts(layer.experts);
    for (const std::uint32_t expert : chosen) {
      if (expert >= layer.experts) {
        throw std::invalid_argument("a token chose expert " + std::to_string(expert) + " of " +
                                    std::to_string(layer.experts));
      }
      ++counts[expert];
    }

    std::vector<std::uint32_t> next_slot(layer.experts);
    std::exclusive_scan(counts.begin(), counts.end(), next_slot.begin(), 0U);
    std::vector<std::uint32_t> token_of_slot(chosen.size());
    std::vector<std::uint32_t> slot_of_choice(chosen.size());
    for (std::size_t choice = 0; choice < chosen.size(); ++choice) {
      slot_of_choice[choice] = next_slot[chosen[choice]]++;
      token_of_slot[slot_of_choice[choice]] = choice / layer.top_k;
    }

    const DeviceScope scope(member.device);
    m_routes.push_back({Buffer(token_of_slot), Buffer(slot_of_choice), {}, {}});
    for (std::size_t expert = 0; expert < layer.experts; ++expert) {
      m_routes.back().token_side.push_back({static_cast<int>(expert % team.ranks()), counts[expert]});
    }
  }
  learn_expert_sides();
}

void ExpertExchange::learn_expert_sides() {
  std::vector<Buffer<std::uint64_t>> own_counts;
  std::vector<Buffer<std::uint64_t>> all_counts;
  for (const Member& member : m_team.members()) {
    std::vector<std::uint64_t> counts;
    for (const Run& run : m_routes[member.index].token_side) {
      counts.push_back(run.rows);
    }
    const DeviceScope scope(member.device);
    own_counts.emplace_back(counts);
    all_counts.emplace_back(counts.size() * m_team.ranks());
  }
  m_team.run("the exchange of expert counts", [&](const Member& member) {
    all_gather(member, own_counts[member.index].memory(), all_counts[member.index].memory());
  });
  for (const Member& member : m_team.members()) {
    const std::vector<std::uint64_t> counts = all_counts[member.index].download();
    for (std::size_t expert = member.rank; expert < m_layer.experts; expert += m_team.ranks()) {
      for (int peer = 0; peer < m_team.ranks(); ++peer) {
        m_routes[member.index].expert_side.push_back({peer, counts[peer * m_layer.experts + expert]});
      }
    }
  }
}

ExpertExchange::Buffers ExpertExchange::dispatch(const Buffers& tokens) {
  Buffers sorted;
  for (const Member& member : m_team.members()) {
    const DeviceScope scope(member.device);
    const Buffer<std::uint32_t>& token_of_slot = m_routes[member.index].token_of_slot;
    const Shape shape{token_of_slot.size(), m_layer.width};
    gather_rows(tokens[member.index].data(), token_of_slot.data(), shape,
                sorted.emplace_back(shape.size()).data());
  }
  return exchange("expert dispatch", sorted, &Route::token_side, &Route::expert_side);
}

ExpertExchange::Buffers ExpertExchange::combine(const Buffers& expert_outputs, const Buffers& weights) {
  const Buffers sorted = exchange("expert combine", expert_outputs, &Route::expert_side, &Route::token_side);
  Buffers combined;
  for (const Member& member : m_team.members()) {
    const DeviceScope scope(member.device);
    const Buffer<std::uint32_t>& slot_of_choice = m_routes[member.index].slot_of_choice;
    const Shape shape{slot_of_choice.size() / m_layer.top_k, m_layer.width};
    blend_rows(sorted[member.index].data(), slot_of_choice.data(), weights[member.index].data(),
               m_layer.top_k, shape, combined.emplace_back(shape.size()).data());
  }
  return combined;
}

// Both sides list the runs between any two ranks by rising expert, which is what pairs them up.
ExpertExchange::Buffers ExpertExchange::exchange(const std::string& operation, const Buffers& rows, Side from,
                                                 Side to) {
  Buffers received;
  for (const Member& member : m_team.members()) {
    std::size_t total = 0;
    for (const Run& run : m_routes[member.index].*to) {
      total += run.rows;
    }
    const DeviceScope scope(member.device);
    received.emplace_back(total * m_layer.width);
  }
  m_team.run(operation, [&](const Member& member) {
    const float* source = rows[member.index].data();
    for (const Run& run : m_routes[member.index].*from) {
      send(member, run.peer, source, run.rows * m_layer.width);
      source += run.rows * m_layer.width;
    }
    float* target = received[member.index].data();
    for (const Run& run : m_routes[member.index].*to) {
      receive(member, run.peer, target, run.rows * m_layer.width);
      target += run.rows * m_layer.width;
    }
  });
  return received;
}

}  // namespace kernels
