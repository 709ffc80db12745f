#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "base/result.hpp"

namespace proctor {

// How messages and files travel between the controller and one agent. No call waits for the agent.
class Transport {
 public:
  enum class Read {
    if_due,  // a transport that is costly to read may skip the read after a quiet spell
    now,
  };

  virtual ~Transport() = default;

  virtual Result<> send(const AgentRequest& request) = 0;
  // The replies that have arrived since the last call, in order.
  virtual std::vector<AgentReply> receive(Read read) = 0;
  // Brings a log that the agent wrote to where the run keeps its logs, and returns the path to record.
  virtual std::string fetch_log(const std::string& path) = 0;
  // Set once the agent can no longer be reached.
  virtual std::optional<std::string> failure() const { return std::nullopt; }
};

}  // namespace proctor
