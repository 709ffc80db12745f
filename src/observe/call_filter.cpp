#include "observe/call_filter.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <memory>
#include <vector>

#include "base/files.hpp"
#include "observe/system_calls.hpp"

namespace proctor {
namespace {

// Older headers lack these. The first came with Linux 5.19, and the others with 6.6.
constexpr unsigned long k_wait_killable_once_received = 1UL << 5U;
constexpr unsigned long k_set_listener_flags = SECCOMP_IOW(4, __u64);
constexpr unsigned long k_wake_on_same_processor = 1;

// libseccomp 2.5 cannot pass all the flags that are needed, so it only compiles the filter.
std::vector<sock_filter> compile_call_filter() {
  constexpr uint32_t k_binary_tree = 2;
  const std::unique_ptr<void, void (*)(void*)> rules(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  bool is_whole = rules && seccomp_attr_set(rules.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY) == 0 &&
                  seccomp_attr_set(rules.get(), SCMP_FLTATR_CTL_OPTIMIZE, k_binary_tree) == 0;
  for (const auto& [number, call] : observed_calls()) {
    is_whole = is_whole && seccomp_rule_add(rules.get(), SCMP_ACT_NOTIFY, number, 0) == 0;
  }
  const Descriptor file(::memfd_create("filter", MFD_CLOEXEC));
  if (!is_whole || !file || seccomp_export_bpf(rules.get(), file.get()) != 0) {
    return {};
  }
  std::vector<sock_filter> program(BPF_MAXINSNS);
  const ssize_t size = ::pread(file.get(), program.data(), program.size() * sizeof(sock_filter), 0);
  program.resize(size < 0 ? 0 : static_cast<size_t>(size) / sizeof(sock_filter));
  return program;
}

// Without SPEC_ALLOW, kernels before 5.16 turn on mitigations that slow a filtered process's computing.
int load_call_filter(std::vector<sock_filter>& program) {
  const sock_fprog whole{static_cast<unsigned short>(program.size()), program.data()};
  const auto load = [&](unsigned long flags) {
    return static_cast<int>(
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                  flags | SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &whole));
  };
  const int listener = load(k_wait_killable_once_received);
  return listener < 0 && errno == EINVAL ? load(0) : listener;
}

}  // namespace

Result<InstalledFilter> install_call_filter() {
  static std::vector<sock_filter> program = compile_call_filter();
  // The observer needs close_range, which is also the newest of the features that it needs.
  if (program.empty() || ::close_range(~0U, ~0U, 0) != 0) {
    return fail(ErrorKind::unavailable, "observing needs Linux 5.9 or later, with seccomp");
  }
  InstalledFilter filter;
  int listener = load_call_filter(program);
  if (listener < 0 && errno == EACCES && ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
    filter.has_no_new_privileges = true;
    listener = load_call_filter(program);
  }
  if (listener < 0) {
    return fail(ErrorKind::unavailable,
                errno == EBUSY
                    ? "another program, such as a container or a Proctor, observes its calls already"
                    : "the kernel refused to observe it: " + system_error_text());
  }
  filter.listener = Descriptor(listener);
  ::ioctl(listener, k_set_listener_flags, k_wake_on_same_processor);
  return filter;
}

}  // namespace proctor
