#include "comm/expert_exchange.hpp"

#include <numeric>
#include <stdexcept>

#include "comm/collectives.hpp"
#include "ops/routing.hpp"
#include "runtime/device.hpp"

namespace kernels {

ExpertExchange::ExpertExchange(Communicator& comm, const ExpertLayer& layer,
                               const std::vector<std::vector<std::uint32_t>>& choices)
    : m_comm(comm), m_layer(layer) {
  for (const RankContext& context : comm.contexts()) {
    const std::vector<std::uint32_t>& chosen = choices.at(context.index);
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

    const DeviceScope scope(context.device);
    m_routes.push_back({Buffer(token_of_slot), Buffer(slot_of_choice), {}, {}});
    for (std::size_t expert = 0; expert < layer.experts; ++expert) {
      m_routes.back().token_side.push_back({static_cast<int>(expert % comm.ranks()), counts[expert]});
    }
  }
  exchange_counts();
}

void ExpertExchange::exchange_counts() {
  std::vector<Buffer<std::uint64_t>> own_counts;
  std::vector<Buffer<std::uint64_t>> all_counts;
  for (const RankContext& context : m_comm.contexts()) {
    std::vector<std::uint64_t> counts;
    for (const Segment& segment : m_routes[context.index].token_side) {
      counts.push_back(segment.rows);
    }
    const DeviceScope scope(context.device);
    own_counts.emplace_back(counts);
    all_counts.emplace_back(counts.size() * m_comm.ranks());
  }
  m_comm.run("the exchange of expert counts", [&](const RankContext& context) {
    all_gather(context, own_counts[context.index].memory(), all_counts[context.index].memory());
  });
  for (const RankContext& context : m_comm.contexts()) {
    const std::vector<std::uint64_t> counts = all_counts[context.index].download();
    for (std::size_t expert = context.rank; expert < m_layer.experts; expert += m_comm.ranks()) {
      for (int peer = 0; peer < m_comm.ranks(); ++peer) {
        m_routes[context.index].expert_side.push_back({peer, counts[peer * m_layer.experts + expert]});
      }
    }
  }
}

ExpertExchange::Buffers ExpertExchange::dispatch(const Buffers& tokens) {
  Buffers sorted;
  for (const RankContext& context : m_comm.contexts()) {
    const DeviceScope scope(context.device);
    const Buffer<std::uint32_t>& token_of_slot = m_routes[context.index].token_of_slot;
    const Shape shape{token_of_slot.size(), m_layer.width};
    gather_rows(tokens[context.index].data(), token_of_slot.data(), shape,
                sorted.emplace_back(shape.size()).data());
  }
  return exchange("expert dispatch", sorted, &Route::token_side, &Route::expert_side);
}

ExpertExchange::Buffers ExpertExchange::combine(const Buffers& expert_outputs, const Buffers& weights) {
  const Buffers sorted = exchange("expert combine", expert_outputs, &Route::expert_side, &Route::token_side);
  Buffers combined;
  for (const RankContext& context : m_comm.contexts()) {
    const DeviceScope scope(context.device);
    const Buffer<std::uint32_t>& slot_of_choice = m_routes[context.index].slot_of_choice;
    const Shape shape{slot_of_choice.size() / m_layer.top_k, m_layer.width};
    combine_rows(sorted[context.index].data(), slot_of_choice.data(), weights[context.index].data(),
                 m_layer.top_k, shape, combined.emplace_back(shape.size()).data());
  }
  return combined;
}

// The sender and the receiver both list the segments between them in ascending order of expert. That order is
// what matches each send with its receive.
ExpertExchange::Buffers ExpertExchange::exchange(const std::string& operation, const Buffers& rows, Side from,
                                                 Side to) {
  Buffers received;
  for (const RankContext& context : m_comm.contexts()) {
    std::size_t total = 0;
    for (const Segment& segment : m_routes[context.index].*to) {
      total += segment.rows;
    }
    const DeviceScope scope(context.device);
    received.emplace_back(total * m_layer.width);
  }
  m_comm.run(operation, [&](const RankContext& context) {
    const float* source = rows[context.index].data();
    for (const Segment& segment : m_routes[context.index].*from) {
      send(context, segment.peer, source, segment.rows * m_layer.width);
      source += segment.rows * m_layer.width;
    }
    float* target = received[context.index].data();
    for (const Segment& segment : m_routes[context.index].*to) {
      receive(context, segment.peer, target, segment.rows * m_layer.width);
      target += segment.rows * m_layer.width;
    }
  });
  return received;
}

}  // namespace kernels
