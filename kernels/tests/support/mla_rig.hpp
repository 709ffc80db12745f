// A small inference engine around the MLA kernel: one layer's weights, a pool of pages, and requests.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/mla.hpp"
#include "reference/expected.hpp"
#include "runtime/buffer.hpp"
#include "tests/support/inputs.hpp"

namespace kernels::testing {

struct MlaSetup {
  MlaShape shape;
  std::size_t page_tokens;
  std::size_t tokens;  // of every request
  CacheFormat format;
};

std::string describe(const MlaSetup& setup);

struct Request {
  std::vector<float> entries;
  std::vector<float> queries;
  std::vector<std::uint32_t> pages;
};

struct Prefill {
  std::vector<float> output;
  // From guard bytes around the workspace.
  bool wrote_before = false;
  std::size_t bytes_written_past = 0;
  std::size_t bytes_unused = 0;  // at its end
};

class MlaRig {
 public:
  // The pool has pages for four requests.
  explicit MlaRig(const MlaSetup& setup);

  // A random prompt, on pages of its own that are scattered over the pool.
  Request new_request();
  // Begins with the first `shared_pages` pages of `donor`, tokens and pages alike, then goes its own way.
  Request branch_from(const Request& donor, std::size_t shared_pages);
  // The same prompt on pages of its own.
  Request copy_of(const Request& request);

  Prefill prefill(const Request& request, std::size_t cached, std::size_t fresh);
  // The kernel is told of `claimed_bytes` of workspace, of which only `real_bytes` are not guard bytes.
  Prefill prefill(const Request& request, std::size_t cached, std::size_t fresh, std::size_t real_bytes,
                  std::size_t claimed_bytes);
  std::vector<reference::Expected> expected(const Request& request) const;

  // Of a whole request's output, the part from token `first` on.
  template <class T>
  std::vector<T> from_token(const std::vector<T>& output, std::size_t first) const {
    return {output.data() + first * m_setup.shape.heads * m_setup.shape.value, output.data() + output.size()};
  }

 private:
  std::size_t entry_width() const;
  std::size_t query_width() const;
  std::size_t request_pages() const;

  MlaSetup m_setup;
  Random m_random{7};
  std::vector<float> m_up_projection;
  Buffer<float> m_device_projection;
  std::vector<std::uint32_t> m_free_pages;
  DeviceMemory m_pool;
};

}  // namespace kernels::testing
