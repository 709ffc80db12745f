#include "comm/expert_exchange.hpp"
#include "reference/expected.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"
#include "tests/support/scenarios.hpp"

namespace kernels::testing {
namespace {

struct Traffic {
  std::string name;
  ExpertLayer layer;
  std::function<std::size_t(int rank)> tokens;
  std::function<std::size_t(Random&)> choose;
};

struct Batch {
  std::vector<float> rows;
  std::vector<std::uint32_t> choices;
  std::vector<float> weights;  // multiples of 1/8, so that the weighted sums are exact
};

Batch batch_of(const Traffic& traffic, int rank) {
  Random random(rank + 1);
  Batch batch{random.whole_floats(traffic.tokens(rank) * traffic.layer.width), {}, {}};
  while (batch.choices.size() < traffic.tokens(rank) * traffic.layer.top_k) {
    batch.choices.push_back(traffic.choose(random));
    batch.weights.push_back(static_cast<float>(random.below(8) + 1) / 8);
  }
  return batch;
}

// Each expert adds a different offset, so a row that went to the wrong expert changes the combined result.
float expert_offset(std::size_t expert) {
  return static_cast<float>(expert + 1);
}

struct ReceivedRows {
  std::vector<float> rows;
  std::vector<std::size_t> expert_of_row;
};

ReceivedRows expected_received_rows(const ExpertLayer& layer, const std::vector<Batch>& batches, int rank) {
  ReceivedRows received;
  for (std::size_t expert = rank; expert < layer.experts; expert += batches.size()) {
    for (const Batch& batch : batches) {
      for (std::size_t choice = 0; choice < batch.choices.size(); ++choice) {
        if (batch.choices[choice] == expert) {
          const float* row = &batch.rows[choice / layer.top_k * layer.width];
          received.rows.insert(received.rows.end(), row, row + layer.width);
          received.expert_of_row.push_back(expert);
        }
      }
    }
  }
  return received;
}

std::vector<float> expected_combination(const ExpertLayer& layer, const Batch& batch) {
  std::vector<float> combined(batch.rows.size());
  for (std::size_t i = 0; i < combined.size(); ++i) {
    const std::size_t first_choice = i / layer.width * layer.top_k;
    for (std::size_t choice = first_choice; choice < first_choice + layer.top_k; ++choice) {
      combined[i] += batch.weights[choice] * (batch.rows[i] + expert_offset(batch.choices[choice]));
    }
  }
  return combined;
}

std::string check_traffic(Communicator& comm, const Traffic& traffic) {
  const ExpertLayer& layer = traffic.layer;
  std::vector<Batch> batches;
  batches.reserve(comm.ranks());
  for (int rank = 0; rank < comm.ranks(); ++rank) {
    batches.push_back(batch_of(traffic, rank));
  }
  std::vector<std::vector<std::uint32_t>> choices;
  ExpertExchange::Buffers tokens;
  ExpertExchange::Buffers weights;
  for (const RankContext& context : comm.contexts()) {
    const DeviceScope scope(context.device);
    choices.push_back(batches[context.rank].choices);
    tokens.emplace_back(batches[context.rank].rows);
    weights.emplace_back(batches[context.rank].weights);
  }

  std::string faults;
  ExpertExchange exchange(comm, layer, choices);
  const ExpertExchange::Buffers at_experts = exchange.dispatch(tokens);
  for (const RankContext& context : comm.contexts()) {
    const ReceivedRows received = expected_received_rows(layer, batches, context.rank);
    std::vector<float> rows = at_experts[context.index].download();
    faults += fault_line("dispatch of " + traffic.name, context, reference::mismatches(rows, received.rows));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i] += expert_offset(received.expert_of_row.at(i / layer.width));
    }
    at_experts[context.index].memory().write(0, rows.data(), rows.size() * sizeof(float));
  }

  const ExpertExchange::Buffers combined = exchange.combine(at_experts, weights);
  for (const RankContext& context : comm.contexts()) {
    faults += fault_line("combine of " + traffic.name, context,
                         reference::mismatches(combined[context.index].download(),
                                               expected_combination(layer, batches[context.rank])));
  }
  return faults;
}

}  // namespace

std::string check_expert_exchange(Communicator& comm) {
  const std::size_t ranks = comm.ranks();
  const std::size_t odd_experts = 2 * ranks + 1;
  const auto wide = test_size<ExpertLayer>({256, 8, 7168}, {32, 4, 132});
  const std::vector<Traffic> all{
      // Rank 1 has no tokens, the experts with low numbers get most tokens, and every third expert gets none.
      {"uneven traffic",
       {odd_experts, 2, 37},
       [](int rank) { return rank == 1 ? 0 : 3 + 4 * rank; },
       [=](Random& random) {
         const std::size_t expert = random.below(random.below(odd_experts) + 1);
         return expert % 3 == 2 ? 0 : expert;
       }},
      {"traffic to one expert", {ranks, 1, 8}, [](int) { return 5; }, [=](Random&) { return ranks - 1; }},
      {"traffic to fewer experts than ranks",
       {ranks - 1, 3, 1},
       [](int rank) { return rank + 1; },
       [=](Random& random) { return random.below(ranks - 1); }},
      {"no traffic", {ranks, 2, 8}, [](int) { return 0; }, [](Random&) { return 0; }},
      {"heavy traffic", wide, [](int rank) { return test_size(500, 17) + rank; },
       [=](Random& random) { return random.below(wide.experts); }},
  };
  std::string faults;
  for (const Traffic& traffic : all) {
    faults += check_traffic(comm, traffic);
  }
  return faults;
}

}  // namespace kernels::testing
