#include "process/interrupts.hpp"

#include <atomic>
#include <csignal>
#include <cstring>

namespace proctor {
namespace {

std::atomic<int> g_count = 0;
std::atomic<int> g_signal = SIGINT;

void note_interrupt(int signal) {
  g_signal = signal;
  ++g_count;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = note_interrupt;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  struct sigaction before {};
  ::sigaction(SIGHUP, &action, &before);
  if (before.sa_handler == SIG_IGN) {
    ::sigaction(SIGHUP, &before, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

int interrupt_count() {
  return g_count;
}

int last_interrupt() {
  return g_signal;
}

std::string describe_interrupt() {
  return std::string("interrupted by SIG") + sigabbrev_np(g_signal);
}

}  // namespace proctor
