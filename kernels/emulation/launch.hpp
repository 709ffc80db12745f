// What `<<<blocks, threads>>>` becomes in the emulated build.
#pragma once

#include <functional>
#include <initializer_list>
#include <type_traits>

namespace kernels::emulation {

// Sets the last error on a grid that CUDA would refuse, and on a pointer outside the current device.
void launch_grid(unsigned blocks, unsigned threads, std::initializer_list<const void*> pointers,
                 std::function<void()> thread_body);

template <class Argument>
const void* pointer_in(const Argument& argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    return argument;
  } else {
    return nullptr;
  }
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads,
            std::type_identity_t<Parameters>... arguments) {
  launch_grid(blocks, threads, {pointer_in(arguments)...}, [=] { kernel(arguments...); });
}

}  // namespace kernels::emulation
