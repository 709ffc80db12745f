// The emulated build's replacement for a `<<<blocks, threads>>>` launch.
#pragma once

#include <functional>
#include <initializer_list>
#include <type_traits>

namespace kernels::emulation {

// Sets the last error if CUDA would reject the grid, or if a pointer is outside the memory of the current
// device and of the peers that it may access.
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
