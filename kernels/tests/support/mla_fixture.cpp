#include "tests/support/mla_fixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "reference/mla.hpp"

namespace kernels::testing {
namespace {

constexpr std::size_t k_requests = 4;
constexpr float k_unit_variance_bound = 1.7320508F;
constexpr float k_fp8_scale = k_unit_variance_bound / 448;
constexpr std::size_t k_guard_bytes = 4096;

Buffer<float> upload_rows(const std::vector<float>& rows, std::size_t width, std::size_t first,
                          std::size_t count) {
  return Buffer(std::vector(rows.data() + first * width, rows.data() + (first + count) * width));
}

// New device memory has all bits set. As a float that is a NaN, which the kernel never writes.
void inspect_guards(const std::vector<std::uint32_t>& words, std::size_t workspace_bytes, Prefill& result) {
  const auto is_written = [](std::uint32_t word) { return word != UINT32_MAX; };
  const auto workspace = words.begin() + k_guard_bytes / sizeof words[0];
  const auto written_end =
      std::find_if(words.rbegin(), std::make_reverse_iterator(workspace), is_written).base();
  const std::size_t used = (written_end - workspace) * sizeof words[0];
  result.wrote_before = std::any_of(words.begin(), workspace, is_written);
  result.bytes_written_past = used - std::min(used, workspace_bytes);
  result.bytes_unused = workspace_bytes - std::min(used, workspace_bytes);
}

}  // namespace

std::string describe(const MlaSetup& setup) {
  return std::to_string(setup.tokens) + " tokens in " + (setup.format == CacheFormat::Fp8 ? "FP8" : "float") +
         " pages of " + std::to_string(setup.page_tokens) + ", " + std::to_string(setup.shape.heads) +
         " heads, latent " + std::to_string(setup.shape.latent);
}

MlaFixture::MlaFixture(const MlaSetup& setup)
    : m_setup(setup),
      m_up_projection(
          m_random.floats(setup.shape.heads * (setup.shape.key + setup.shape.value) * setup.shape.latent,
                          k_unit_variance_bound / std::sqrt(static_cast<float>(setup.shape.latent)))),
      m_device_projection(m_up_projection),
      m_free_pages(k_requests * request_pages()),
      m_pool(m_free_pages.size() * setup.page_tokens * entry_width() *
             (setup.format == CacheFormat::Fp8 ? 1 : sizeof(float))) {
  std::iota(m_free_pages.begin(), m_free_pages.end(), 0);
}

std::size_t MlaFixture::entry_width() const {
  return m_setup.shape.latent + m_setup.shape.rope;
}

std::size_t MlaFixture::query_width() const {
  return m_setup.shape.heads * (m_setup.shape.key + m_setup.shape.rope);
}

std::size_t MlaFixture::request_pages() const {
  return (m_setup.tokens + m_setup.page_tokens - 1) / m_setup.page_tokens;
}

Request MlaFixture::new_request() {
  return copy_of({m_random.floats(m_setup.tokens * entry_width(), k_unit_variance_bound),
                  m_random.floats(m_setup.tokens * query_width(), k_unit_variance_bound),
                  {}});
}

Request MlaFixture::branch_from(const Request& parent, std::size_t shared_pages) {
  const std::size_t shared_tokens = shared_pages * m_setup.page_tokens;
  Request branch = new_request();
  std::copy_n(parent.entries.begin(), shared_tokens * entry_width(), branch.entries.begin());
  std::copy_n(parent.queries.begin(), shared_tokens * query_width(), branch.queries.begin());
  std::copy_n(parent.pages.begin(), shared_pages, branch.pages.begin());
  return branch;
}

Request MlaFixture::copy_of(const Request& request) {
  if (m_free_pages.size() < request_pages()) {
    throw std::logic_error("the test has used up the pool of pages");
  }
  Request copy{request.entries, request.queries, {}};
  while (copy.pages.size() < request_pages()) {
    std::swap(m_free_pages[m_random.below(m_free_pages.size())], m_free_pages.back());
    copy.pages.push_back(m_free_pages.back());
    m_free_pages.pop_back();
  }
  return copy;
}

Prefill MlaFixture::prefill(const Request& request, std::size_t cached, std::size_t uncached) {
  const std::size_t bytes = mla_workspace_bytes(m_setup.shape, m_setup.format, cached, uncached);
  return prefill(request, cached, uncached, bytes, bytes);
}

Prefill MlaFixture::prefill(const Request& request, std::size_t cached, std::size_t uncached,
                            std::size_t real_bytes, std::size_t claimed_bytes) {
  const MlaShape& shape = m_setup.shape;
  // The guard after the workspace is large enough for everything that the kernel might store per token. Even
  // a large underestimate is therefore measured, and corrupts no other memory.
  const std::size_t rear_guard_floats =
      m_setup.tokens * (shape.heads * (shape.key + shape.value) + entry_width());
  const Buffer<std::uint32_t> guarded((2 * k_guard_bytes + real_bytes) / sizeof(float) + rear_guard_floats);
  const Buffer<float> queries = upload_rows(request.queries, query_width(), cached, uncached);
  const Buffer<float> entries = upload_rows(request.entries, entry_width(), cached, uncached);
  const Buffer<std::uint32_t> page_table(request.pages);
  const Buffer<float> output(uncached * shape.heads * shape.value);

  mla_prefill(shape, m_device_projection.data(),
              {m_setup.format, k_fp8_scale, m_setup.page_tokens, m_pool.data(), page_table.data()},
              {cached, uncached, queries.data(), entries.data(), output.data()},
              {guarded.memory().data() + k_guard_bytes, claimed_bytes});

  Prefill result{output.download()};
  inspect_guards(guarded.download(), real_bytes, result);
  return result;
}

std::vector<reference::Expected> MlaFixture::expected(const Request& request) const {
  const bool quantised = m_setup.format == CacheFormat::Fp8;
  return reference::mla(m_setup.shape, m_up_projection,
                        quantised ? reference::through_fp8(request.entries, k_fp8_scale) : request.entries,
                        request.queries);
}

}  // namespace kernels::testing
