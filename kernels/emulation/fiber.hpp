#pragma once

#include <array>
#include <cstddef>

namespace kernels::emulation {

// A stack of its own on the calling thread. AddressSanitizer and ThreadSanitizer are told of every switch,
// and to ThreadSanitizer a switch orders nothing: only `publish` and `observe` do.
class Fiber {
 public:
  // `body` must never return.
  explicit Fiber(void (*body)());
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Runs the fiber until it calls `suspend`.
  void resume();
  void suspend();
  // Makes the next `resume` begin `body` afresh, without unwinding.
  void rewind() { m_started = false; }

 private:
  using JumpBuffer = std::array<void*, 5>;

  static void enter();
  void start();

  void (*m_body)();
  void* m_stack;
  bool m_started = false;
  JumpBuffer m_own{};
  JumpBuffer m_caller{};
  const void* m_caller_stack = nullptr;
  std::size_t m_caller_stack_bytes = 0;
  void* m_tsan_own = nullptr;
  void* m_tsan_caller = nullptr;
};

// What a fiber did before `publish(token)` happens before what another does after `observe(token)`.
void publish(void* token);
void observe(void* token);

}  // namespace kernels::emulation
