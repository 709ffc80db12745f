#pragma once

#include <array>
#include <cstddef>

namespace kernels::emulation {

// A coroutine with its own stack, which runs on the calling thread. AddressSanitizer and ThreadSanitizer are
// told of every switch. For ThreadSanitizer, a switch does not synchronise memory accesses; only
// `tsan_release` and `tsan_acquire` do.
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
  // Makes the next `resume` start `body` from the beginning, without unwinding the stack.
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

// Tells ThreadSanitizer that what one fiber did before `tsan_release(token)` happens before what another
// fiber does after `tsan_acquire(token)`.
void tsan_release(void* token);
void tsan_acquire(void* token);

}  // namespace kernels::emulation
