#include "emulation/transport.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

namespace kernels::emulation {
namespace {

using Kind = Call::Kind;

float add(float a, float b) {
  return a + b;
}

// Adds two bfloat16 numbers, and rounds to nearest with ties to even.
std::uint16_t add(std::uint16_t a, std::uint16_t b) {
  const auto widen = [](std::uint32_t code) { return std::bit_cast<float>(code << 16); };
  const auto bits = std::bit_cast<std::uint32_t>(widen(a) + widen(b));
  return static_cast<std::uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

template <class Number>
std::vector<char> sum_of(const std::vector<Call*>& calls, std::size_t bytes) {
  std::vector<Number> sums(bytes / sizeof(Number));
  for (const Call* call : calls) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] = add(sums[i], static_cast<const Number*>(call->from)[i]);
    }
  }
  const auto* first = reinterpret_cast<const char*>(sums.data());
  return {first, first + bytes};
}

void execute(const std::vector<Call*>& calls) {
  const Call& first = *calls.front();
  const std::size_t bytes = first.bytes;
  std::vector<char> sums;
  if (first.kind == Kind::AllReduce || first.kind == Kind::ReduceScatter) {
    const std::size_t summed = first.kind == Kind::AllReduce ? bytes : bytes * calls.size();
    sums = first.bfloat16 ? sum_of<std::uint16_t>(calls, summed) : sum_of<float>(calls, summed);
  }
  for (std::size_t rank = 0; rank < calls.size(); ++rank) {
    auto* to = static_cast<char*>(calls[rank]->to);
    if (first.kind == Kind::AllGather) {
      for (std::size_t source = 0; source < calls.size(); ++source) {
        std::memmove(to + source * bytes, calls[source]->from, bytes);
      }
    } else if (first.kind == Kind::Broadcast) {
      std::memmove(to, calls[first.peer]->from, bytes);
    } else {
      std::memcpy(to, sums.data() + (first.kind == Kind::ReduceScatter ? rank * bytes : 0), bytes);
    }
    calls[rank]->done = true;
  }
}

}  // namespace

Transport::Transport(int ranks)
    : m_ranks(ranks), m_collectives(m_ranks), m_sends(m_ranks * m_ranks), m_receives(m_ranks * m_ranks) {}

void Transport::post(int rank, const std::shared_ptr<Call>& call) {
  if (m_disconnected) {
    return;
  }
  if (call->kind == Kind::Send) {
    m_sends[rank * m_ranks + call->peer].push_back(call);
    match_message(rank * m_ranks + call->peer);
  } else if (call->kind == Kind::Receive) {
    m_receives[call->peer * m_ranks + rank].push_back(call);
    match_message(call->peer * m_ranks + rank);
  } else {
    m_collectives[rank].push_back(call);
    match_collective();
  }
}

void Transport::match_collective() {
  std::vector<Call*> calls;
  for (const Queue& queue : m_collectives) {
    if (queue.empty()) {
      return;
    }
    calls.push_back(queue.front().get());
  }
  for (const Call* call : calls) {
    if (call->kind != calls[0]->kind || call->bytes != calls[0]->bytes || call->peer != calls[0]->peer ||
        call->bfloat16 != calls[0]->bfloat16) {
      return mismatch();
    }
  }
  execute(calls);
  for (Queue& queue : m_collectives) {
    queue.pop_front();
  }
}

void Transport::match_message(std::size_t link) {
  if (m_sends[link].empty() || m_receives[link].empty()) {
    return;
  }
  Call& send = *m_sends[link].front();
  Call& receive = *m_receives[link].front();
  if (send.bytes != receive.bytes) {
    return mismatch();
  }
  std::memmove(receive.to, send.from, send.bytes);
  send.done = receive.done = true;
  m_sends[link].pop_front();
  m_receives[link].pop_front();
}

void Transport::mismatch() {
  m_saw_mismatch = true;
  disconnect();
}

}  // namespace kernels::emulation
