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
  // These fields are measured with guard bytes around the workspace.
  bool wrote_before = false;
  std::size_t bytes_written_past = 0;
  std::size_t bytes_unused = 0;  // at the end of the workspace
};

class MlaFixture {
 public:
  // The pool has pages for four requests.
  explicit MlaFixture(const MlaSetup& setup);

  // Returns a random prompt on newly allocated pages, which are scattered over the pool.
  Request new_request();
  // Returns a request that shares the first `shared_pages` pages of `parent` and their tokens. Its other
  // tokens are random.
  Request branch_from(const Request& parent, std::size_t shared_pages);
  // Returns the same prompt on newly allocated pages.
  Request copy_of(const Request& request);

  Prefill prefill(const Request& request, std::size_t cached, std::size_t uncached);
  // Tells the kernel that the workspace has `claimed_bytes`, although the guard bytes start after
  // `real_bytes`.
  Prefill prefill(const Request& request, std::size_t cached, std::size_t uncached, std::size_t real_bytes,
                  std::size_t claimed_bytes);
  std::vector<reference::Expected> expected(const Request& request) const;

  // Returns the part of a whole request's output that starts at token `first`.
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
