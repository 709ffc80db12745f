#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "comm/placement.hpp"

namespace kernels {

// Passes rank 0's NCCL id to the other ranks through a file that all nodes see, and tracks each rank's
// progress. No function here blocks.
//
// Every rank writes a status file, PATH.RANK. It holds a random token of the rank's own, rank 0's token (once
// the rank has read it), and the rank's progress. Rank 0 also writes PATH, which holds the tokens that it has
// seen and the id. A rank trusts PATH only if its own token is in it, and trusts a status file only if it
// repeats rank 0's token. Files left by an earlier run are therefore ignored.
class Rendezvous {
 public:
  // Only rank 0 gives an `id`. Throws std::runtime_error if the files cannot be written.
  Rendezvous(std::string path, const Placement& placement, std::string id);

  // Call this repeatedly. It returns true once every rank has the id.
  bool try_exchange_id();
  const std::string& id() const { return m_id; }

  // Records that this rank has started its next operation. All ranks must run the same operations in the same
  // order.
  void enter_next_operation();
  // Returns the ranks that have not reached this rank's current operation, in ascending order.
  std::vector<int> absent() const;

  // Tells the others that this rank is alive but has stopped waiting for the current operation.
  void report_timeout() const;
  // Returns the ranks that have neither timed out nor started a later operation, in ascending order.
  std::vector<int> unresponsive() const;

 private:
  struct RankStatus {
    std::uint64_t token = 0;
    std::uint64_t leader_token = 0;
    std::uint64_t progress = 0;  // twice the number of operations started, plus one after a timeout
  };

  RankStatus read_status(int rank) const;
  void write_status(const RankStatus& status) const;
  std::vector<int> ranks_behind(std::uint64_t progress) const;
  void write_id_file();
  void read_id_file();

  std::string m_path;
  Placement m_placement;
  std::string m_id;
  RankStatus m_status;
  std::string m_id_file_content;
};

}  // namespace kernels
