#include "comm/expert_exchange.hpp"

#include <numeric>
#include <stdexcept>

#include "comm/collectives.hpp"
#include "ops/routing.hpp"
#include "runtime/device.hpp"

namespace kernels {
namespace {

std::vector<std::uint64_t> count_choices(const std::vector<std::uint32_t>& chosen, std::size_t experts) {
  std::vector<std::uint64_t> counts(experts);
  for (const std::uint32_t expert : chosen) {
    if (expert >= experts) {
      throw std::invalid_argument("a token chose expert " + std::to_string(expert) + " of " +
                                  std::to_string(experts));
    }
    ++counts[expert];
  }
  return counts;
}

}  // namespace

ExpertExchange::ExpertExchange(Communicator& comm, const ExpertLayer& layer,
                               const std::vector<std::vector<std::uint32_t>>& choices)
    : m_comm(comm), m_layer(layer) {
  std::vector<Counts> counts;
  for (const RankContext& context : comm.contexts()) {
    const DeviceScope scope(context.device);
    counts.push_back(count_choices(choices.at(context.index), layer.experts));
    m_routes.push_back(route_tokens(choices[context.index], counts.back()));
  }
  const std::vector<Counts> all_counts = exchange_counts(counts);
  for (const RankContext& context : comm.contexts()) {
    route_arrivals(context, all_counts[context.index]);
  }
}

ExpertExchange::Route ExpertExchange::route_tokens(const std::vector<std::uint32_t>& chosen,
                                                   const Counts& counts) const {
  const std::size_t ranks = m_comm.ranks();
  std::vector<std::size_t> rows_for_peer(ranks);
  std::vector<std::uint32_t> next_slot(m_layer.experts);
  std::size_t slots = 0;
  for (std::size_t peer = 0; peer < ranks; ++peer) {
    for (std::size_t expert = peer; expert < m_layer.experts; expert += ranks) {
      next_slot[expert] = slots;
      slots += counts[expert];
      rows_for_peer[peer] += counts[expert];
    }
  }
  std::vector<std::uint32_t> token_of_slot(chosen.size());
  std::vector<std::uint32_t> slot_of_choice(chosen.size());
  for (std::size_t choice = 0; choice < chosen.size(); ++choice) {
    slot_of_choice[choice] = next_slot[chosen[choice]]++;
    token_of_slot[slot_of_choice[choice]] = choice / m_layer.top_k;
  }
  return {Buffer(token_of_slot), Buffer(slot_of_choice), rows_for_peer};
}

// Gives each rank the counts of all ranks, as ranks x experts numbers.
std::vector<ExpertExchange::Counts> ExpertExchange::exchange_counts(const std::vector<Counts>& counts) {
  std::vector<Buffer<std::uint64_t>> own;
  std::vector<Buffer<std::uint64_t>> gathered;
  for (const RankContext& context : m_comm.contexts()) {
    const DeviceScope scope(context.device);
    own.emplace_back(counts[context.index]);
    gathered.emplace_back(m_layer.experts * m_comm.ranks());
  }
  m_comm.run("the exchange of expert counts", [&](const RankContext& context) {
    all_gather(context, own[context.index].memory(), gathered[context.index].memory());
  });
  std::vector<Counts> all_counts;
  all_counts.reserve(gathered.size());
  for (const Buffer<std::uint64_t>& buffer : gathered) {
    all_counts.push_back(buffer.download());
  }
  return all_counts;
}

void ExpertExchange::route_arrivals(const RankContext& context, const Counts& all_counts) {
  const std::size_t ranks = m_comm.ranks();
  Route& route = m_routes[context.index];
  route.expert_side.resize(ranks);
  for (std::size_t expert = context.rank; expert < m_layer.experts; expert += ranks) {
    for (std::size_t peer = 0; peer < ranks; ++peer) {
      route.expert_side[peer] += all_counts[peer * m_layer.experts + expert];
    }
  }
  std::vector<std::size_t> next_arrival(ranks);
  std::exclusive_scan(route.expert_side.begin(), route.expert_side.end(), next_arrival.begin(),
                      std::size_t{0});
  std::vector<std::uint32_t> arrival_of_row;
  for (std::size_t expert = context.rank; expert < m_layer.experts; expert += ranks) {
    for (std::size_t peer = 0; peer < ranks; ++peer) {
      for (std::uint64_t i = 0; i < all_counts[peer * m_layer.experts + expert]; ++i) {
        arrival_of_row.push_back(next_arrival[peer]++);
      }
    }
  }
  std::vector<std::uint32_t> row_of_arrival(arrival_of_row.size());
  for (std::size_t row = 0; row < arrival_of_row.size(); ++row) {
    row_of_arrival[arrival_of_row[row]] = row;
  }
  const DeviceScope scope(context.device);
  route.arrival_of_row = Buffer(arrival_of_row);
  route.row_of_arrival = Buffer(row_of_arrival);
}

ExpertExchange::Buffers ExpertExchange::dispatch(const Buffers& tokens) {
  const Buffers arrivals = exchange("expert dispatch", gather(tokens, &Route::token_of_slot),
                                    &Route::token_side, &Route::expert_side);
  return gather(arrivals, &Route::arrival_of_row);
}

ExpertExchange::Buffers ExpertExchange::combine(const Buffers& expert_outputs, const Buffers& weights) {
  const Buffers sorted = exchange("expert combine", gather(expert_outputs, &Route::row_of_arrival),
                                  &Route::expert_side, &Route::token_side);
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

ExpertExchange::Buffers ExpertExchange::gather(const Buffers& rows, Order order) const {
  Buffers gathered;
  for (const RankContext& context : m_comm.contexts()) {
    const DeviceScope scope(context.device);
    const Buffer<std::uint32_t>& sources = m_routes[context.index].*order;
    const Shape shape{sources.size(), m_layer.width};
    gather_rows(rows[context.index].data(), sources.data(), shape,
                gathered.emplace_back(shape.size()).data());
  }
  return gathered;
}

ExpertExchange::Buffers ExpertExchange::exchange(const std::string& operation, const Buffers& rows, Side from,
                                                 Side to) {
  Buffers received;
  for (const RankContext& context : m_comm.contexts()) {
    const std::vector<std::size_t>& incoming = m_routes[context.index].*to;
    const DeviceScope scope(context.device);
    received.emplace_back(std::reduce(incoming.begin(), incoming.end()) * m_layer.width);
  }
  m_comm.run(operation, [&](const RankContext& context) {
    const Route& route = m_routes[context.index];
    const float* source = rows[context.index].data();
    float* target = received[context.index].data();
    for (int peer = 0; peer < m_comm.ranks(); ++peer) {
      const std::size_t outgoing = (route.*from)[peer] * m_layer.width;
      const std::size_t incoming = (route.*to)[peer] * m_layer.width;
      send(context, peer, source, outgoing);
      receive(context, peer, target, incoming);
      source += outgoing;
      target += incoming;
    }
  });
  return received;
}

}  // namespace kernels
