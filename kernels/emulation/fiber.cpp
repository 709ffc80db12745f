#include "emulation/fiber.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <new>

// These symbols are weak, so that one uninstrumented object file serves the plain build and both sanitized
// builds.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* bytes);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* token);
[[gnu::weak]] void __tsan_release(void* token);
}

namespace kernels::emulation {
namespace {

constexpr std::size_t k_stack_bytes = std::size_t{256} << 10;  // room for a sanitizer's report
constexpr unsigned k_tsan_no_sync = 1;

Fiber* starting_fiber = nullptr;

bool has_asan() {
  return __sanitizer_start_switch_fiber != nullptr;
}

bool has_tsan() {
  return __tsan_switch_to_fiber != nullptr;
}

// Unlike swapcontext, __builtin_setjmp and __builtin_longjmp make no system call. The compiler does not allow
// both in one function.
[[gnu::noinline, noreturn]] void jump(void** target) {
  __builtin_longjmp(target, 1);
}

}  // namespace

Fiber::Fiber(void (*body)())
    : m_body(body),
      m_stack(mmap(nullptr, k_stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (m_stack == MAP_FAILED) {
    throw std::bad_alloc();
  }
  if (has_tsan()) {
    m_tsan_own = __tsan_create_fiber(0);
  }
}

Fiber::~Fiber() {
  if (has_tsan()) {
    __tsan_destroy_fiber(m_tsan_own);
  }
  munmap(m_stack, k_stack_bytes);
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  if (has_asan()) {
    __sanitizer_start_switch_fiber(&fake_stack, m_stack, k_stack_bytes);
  }
  if (has_tsan()) {
    m_tsan_caller = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(m_tsan_own, k_tsan_no_sync);
  }
  if (__builtin_setjmp(m_caller.data()) == 0) {
    if (!m_started) {
      start();
    }
    jump(m_own.data());
  }
  if (has_asan()) {
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  }
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  if (has_asan()) {
    __sanitizer_start_switch_fiber(&fake_stack, m_caller_stack, m_caller_stack_bytes);
  }
  if (has_tsan()) {
    __tsan_switch_to_fiber(m_tsan_caller, k_tsan_no_sync);
  }
  if (__builtin_setjmp(m_own.data()) == 0) {
    jump(m_caller.data());
  }
  if (has_asan()) {
    __sanitizer_finish_switch_fiber(fake_stack, &m_caller_stack, &m_caller_stack_bytes);
  }
}

void Fiber::start() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = m_stack;
  // Each stack starts at a different offset. Otherwise the tops of all stacks would map to the same few cache
  // lines.
  static std::size_t started = 0;
  context.uc_stack.ss_size = k_stack_bytes - started++ % 128 * 448;
  makecontext(&context, &Fiber::enter, 0);
  m_started = true;
  starting_fiber = this;
  setcontext(&context);
}

void Fiber::enter() {
  Fiber& self = *starting_fiber;
  if (has_asan()) {
    __sanitizer_finish_switch_fiber(nullptr, &self.m_caller_stack, &self.m_caller_stack_bytes);
  }
  self.m_body();
}

void tsan_release(void* token) {
  if (has_tsan()) {
    __tsan_release(token);
  }
}

void tsan_acquire(void* token) {
  if (has_tsan()) {
    __tsan_acquire(token);
  }
}

}  // namespace kernels::emulation
