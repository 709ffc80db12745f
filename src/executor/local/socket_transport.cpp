#include "executor/local/socket_transport.hpp"

namespace proctor {

Result<> SocketTransport::send(const AgentRequest& request) {
  m_channel.send(encode(request));
  return {};
}

std::vector<AgentReply> SocketTransport::receive(Read /*read*/) {
  m_channel.receive();
  std::vector<AgentReply> replies;
  while (const auto line = m_channel.take_line()) {
    auto reply = decode_reply(*line);
    if (!reply) {
      m_channel.close();
      break;
    }
    replies.push_back(std::move(*reply));
  }
  return replies;
}

}  // namespace proctor
