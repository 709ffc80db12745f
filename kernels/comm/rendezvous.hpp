#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "comm/placement.hpp"

namespace kernels {

// Passes rank 0's NCCL id to the others through a file that all nodes see, and keeps track of who has got
// how far. Nothing here waits.
//
// Every rank keeps a card, PATH.RANK: a random token of its own, rank 0's token once it has heard from it,
// and its progress. Rank 0 writes PATH: the tokens it has seen, and the id. A rank trusts that file only if
// its own token is in it, and a card only if it repeats rank 0's, so files left by an earlier run mislead
// nobody.
class Rendezvous {
 public:
  // Only rank 0 gives an `id`. Throws std::runtime_error if the files cannot be written.
  Rendezvous(std::string path, const Placement& placement, std::string id);

  // Call until it is true: then every rank has the id.
  bool try_meet();
  const std::string& id() const { return m_id; }

  // All ranks enter the same operations in the same order.
  void enter_next_operation();
  // The ranks that have not got as far as this one, in rising order.
  std::vector<int> absent() const;

  // Tells the others that this rank is alive but has stopped waiting for the current operation.
  void give_up() const;
  // The ranks that have neither given up nor moved on, in rising order.
  std::vector<int> silent() const;

 private:
  struct Card {
    std::uint64_t token = 0;
    std::uint64_t leader_token = 0;
    std::uint64_t progress = 0;  // twice the operations entered, plus one after giving up
  };

  Card read_card(int rank) const;
  void write_card(const Card& card) const;
  std::vector<int> ranks_short_of(std::uint64_t progress) const;
  void announce();
  void listen();

  std::string m_path;
  Placement m_placement;
  std::string m_id;
  Card m_card;
  std::string m_announced;
};

}  // namespace kernels
