#include "process/interrupts.hpp"

#include <sys/signalfd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <vector>

namespace proctor {
namespace {

std::atomic<int> g_count = 0;
std::atomic<int> g_signal = SIGINT;

void note_interrupt(int signal) {
  g_signal = signal;
  ++g_count;
}

// An ignored SIGHUP is left out. A handler would receive it, and so would a signalfd once it is blocked.
std::vector<int> interrupt_signals() {
  return hangup_is_ignored() ? std::vector{SIGINT, SIGTERM} : std::vector{SIGINT, SIGTERM, SIGHUP};
}

}  // namespace

bool hangup_is_ignored() {
  struct sigaction current {};
  return ::sigaction(SIGHUP, nullptr, &current) == 0 && current.sa_handler == SIG_IGN;
}

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = note_interrupt;
  action.sa_flags = SA_RESTART;
  for (const int signal : interrupt_signals()) {
    ::sigaction(signal, &action, nullptr);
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

Descriptor open_signal_descriptor() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  for (const int signal : interrupt_signals()) {
    sigaddset(&signals, signal);
  }
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

}  // namespace proctor
