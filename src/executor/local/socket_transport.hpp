#pragma once

#include "executor/common/transport.hpp"
#include "process/channel.hpp"

namespace proctor {

// Reaches an agent on this machine through its socket. Any failure shows as the channel closing.
class SocketTransport final : public Transport {
 public:
  explicit SocketTransport(Channel& channel) : m_channel(channel) {}

  Result<> send(const AgentRequest& request) override;
  std::vector<AgentReply> receive(Read read) override;
  // The agent writes its logs where the run keeps them.
  std::string fetch_log(const std::string& path) override { return path; }

 private:
  Channel& m_channel;
};

}  // namespace proctor
