#include "executor/link/connection.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "process/process.hpp"

namespace proctor {
namespace {

// An order or a result never waits behind much more than this.
constexpr size_t k_most_waiting_bytes = size_t{256} << 10U;

}  // namespace

Connection::Connection(Descriptor input, Descriptor output)
    : m_input(std::move(input)), m_output(std::move(output)) {
  for (const int fd : {m_input.get(), m_output.get()}) {
    ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK);
  }
}

void Connection::send(const Frame& frame) {
  append_frame(m_unwritten, frame);
  m_last_sent = steady_now();
}

void Connection::queue(const std::string& lane, Task task) {
  m_lanes[lane].push_back(std::move(task));
}

void Connection::queue(const std::string& lane, Frame frame) {
  queue(lane, [this, frame = std::move(frame)] {
    send(frame);
    return false;
  });
}

// A lane of many small files could keep this busy for long, and the other end must be read meanwhile.
void Connection::run_tasks() {
  constexpr Seconds k_longest_turn{0.02};
  const Seconds deadline = steady_now() + k_longest_turn;
  while (!m_lanes.empty() && m_unwritten.size() < k_most_waiting_bytes && steady_now() < deadline) {
    auto lane = m_lanes.upper_bound(m_last_lane);
    lane = lane == m_lanes.end() ? m_lanes.begin() : lane;
    m_last_lane = lane->first;
    if (!lane->second.front()()) {
      lane->second.pop_front();
    }
    if (lane->second.empty()) {
      m_lanes.erase(lane);
    }
  }
}

// If the other end has gone, what it said last can still be read, and `read` then reports the end.
void Connection::write_waiting() {
  const ssize_t count =
      m_unwritten.empty() ? 0 : ::write(m_output.get(), m_unwritten.data(), m_unwritten.size());
  if (count >= 0) {
    m_unwritten.erase(0, static_cast<size_t>(count));
  } else if (errno != EAGAIN && errno != EINTR) {
    m_unwritten.clear();
    m_output.reset();
  }
}

void Connection::write() {
  run_tasks();
  keep_alive();
  write_waiting();
}

void Connection::keep_alive() {
  if (steady_now() - m_last_sent >= k_heartbeat) {
    send({FrameKind::alive});
    write_waiting();
  }
}

Result<std::vector<Frame>> Connection::read() {
  const size_t before = m_unread.size();
  if (!read_available(m_input.get(), m_unread) || (!m_output && m_unread.size() == before)) {
    return fail(ErrorKind::unavailable, "the connection has ended");
  }
  m_last_read = m_unread.size() > before ? steady_now() : m_last_read;
  if (!m_is_greeted) {
    const size_t found = m_unread.find(k_link_greeting);
    m_is_greeted = found != std::string::npos;
    m_unread.erase(0, m_is_greeted ? found + k_link_greeting.size()
                                   : m_unread.size() - std::min(m_unread.size(), k_link_greeting.size()));
  }
  std::vector<Frame> frames;
  std::string_view rest = m_unread;
  while (m_is_greeted) {
    auto frame = take_frame(rest);
    if (!frame) {
      return fail(frame.error());
    }
    if (!*frame) {
      break;
    }
    frames.push_back(std::move(**frame));
  }
  m_unread.erase(0, m_unread.size() - rest.size());
  return frames;
}

std::array<pollfd, 2> Connection::waited_for() const {
  return {{{m_input.get(), POLLIN, 0}, {has_unwritten() ? m_output.get() : -1, POLLOUT, 0}}};
}

}  // namespace proctor
