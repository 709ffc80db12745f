#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/mla_fixture.hpp"

namespace kernels::testing {
namespace {

constexpr MlaShape k_odd_shape{3, 21, 6, 7, 9};
constexpr MlaShape k_aligned_shape{2, 32, 8, 8, 12};

// DeepSeek-V3's vector lengths.
constexpr MlaShape production_shape(std::size_t heads) {
  return {heads, 512, 64, 128, 128};
}

// Each setup has more than two pages, and its last page is partly filled.
std::vector<MlaSetup> setups(CacheFormat format) {
  return {
      {k_odd_shape, 5, 37, format},
      {k_aligned_shape, 32, 67, format},
      test_size<MlaSetup>({production_shape(128), 16, 41, format}, {production_shape(1), 2, 5, format}),
      test_size<MlaSetup>({production_shape(2), 64, 1543, format}, {{1, 4, 2, 2, 3}, 64, 161, format}),
  };
}

void check_one_pass(CacheFormat format) {
  std::vector<MlaSetup> all = setups(format);
  all.insert(all.end(),
             {{k_odd_shape, 4, 0, format}, {k_odd_shape, 4, 1, format}, {k_odd_shape, 1, 32, format}});
  for (const MlaSetup& setup : all) {
    INFO(describe(setup));
    MlaFixture fixture(setup);
    const Request request = fixture.new_request();
    CHECK_MATCHES(fixture.prefill(request, 0, setup.tokens).output, fixture.expected(request));
  }
}

void check_reuse(CacheFormat format) {
  for (const MlaSetup& setup : setups(format)) {
    for (const std::size_t shared_pages : {std::size_t{1}, setup.tokens / setup.page_tokens}) {
      INFO(describe(setup) << ", sharing " << shared_pages);
      const std::size_t cached = shared_pages * setup.page_tokens;
      const std::size_t last = setup.tokens - 1;
      MlaFixture fixture(setup);
      const Request parent = fixture.new_request();
      const Request branch = fixture.branch_from(parent, shared_pages);
      fixture.prefill(parent, 0, last);

      const std::vector<float> reused = fixture.prefill(branch, cached, setup.tokens - cached).output;
      CHECK_MATCHES(reused, fixture.from_token(
                                fixture.prefill(fixture.copy_of(branch), 0, setup.tokens).output, cached));
      CHECK_MATCHES(reused, fixture.from_token(fixture.expected(branch), cached));
      // The branch must not have changed the pages of its parent.
      CHECK_MATCHES(fixture.prefill(parent, last, 1).output,
                    fixture.from_token(fixture.expected(parent), last));
    }
  }
}

std::vector<float> prefill_in_chunks(MlaFixture& fixture, const Request& request, std::size_t first,
                                     std::size_t tokens, const std::vector<std::size_t>& chunk_cycle) {
  std::vector<float> output;
  for (std::size_t done = first, turn = 0; done < tokens; ++turn) {
    const std::size_t chunk = std::min(chunk_cycle[turn % chunk_cycle.size()], tokens - done);
    const std::vector<float> part = fixture.prefill(request, done, chunk).output;
    output.insert(output.end(), part.begin(), part.end());
    done += chunk;
  }
  return output;
}

void check_chunked(CacheFormat format) {
  for (const MlaSetup& setup : setups(format)) {
    INFO(describe(setup));
    MlaFixture fixture(setup);
    const Request request = fixture.new_request();
    const std::vector<float> one_pass = fixture.prefill(request, 0, setup.tokens).output;
    const std::vector<std::size_t> whole_pages{2 * setup.page_tokens};
    const std::vector<std::size_t> ragged{1, 0, setup.tokens / 3 + 2};
    CHECK_MATCHES(prefill_in_chunks(fixture, fixture.copy_of(request), 0, setup.tokens, whole_pages),
                  one_pass);
    CHECK_MATCHES(prefill_in_chunks(fixture, fixture.copy_of(request), 0, setup.tokens, ragged), one_pass);

    Request on_reused_page = fixture.copy_of(request);
    on_reused_page.pages.front() = request.pages.front();
    CHECK_MATCHES(prefill_in_chunks(fixture, on_reused_page, setup.page_tokens, setup.tokens, ragged),
                  fixture.from_token(one_pass, setup.page_tokens));
  }
}

void check_workspace_is_exact(const Prefill& prefill) {
  CHECK_FALSE(prefill.wrote_before);
  CHECK(prefill.bytes_written_past == 0);
  CHECK(prefill.bytes_unused == 0);
}

void check_workspace(CacheFormat format) {
  for (const MlaSetup& setup : setups(format)) {
    MlaFixture fixture(setup);
    const Request request = fixture.new_request();
    // The first pass fills the cache that the others reuse.
    for (const std::size_t cached : {std::size_t{0}, setup.page_tokens, setup.tokens - 1, setup.tokens}) {
      INFO(describe(setup) << ", " << cached << " cached");
      check_workspace_is_exact(fixture.prefill(request, cached, setup.tokens - cached));
    }
  }
}

}  // namespace

TEST_CASE("mla_fp8_one_pass", "[gpu]") {
  require_gpu_for_e4m3();
  check_one_pass(CacheFormat::Fp8);
}

TEST_CASE("mla_fp8_kv_reuse_equals_one_pass", "[gpu]") {
  require_gpu_for_e4m3();
  check_reuse(CacheFormat::Fp8);
}

TEST_CASE("mla_fp8_chunked_prefill_equals_one_pass", "[gpu]") {
  require_gpu_for_e4m3();
  check_chunked(CacheFormat::Fp8);
}

TEST_CASE("mla_fp8_workspace_with_kv_reuse", "[gpu]") {
  require_gpu_for_e4m3();
  check_workspace(CacheFormat::Fp8);
}

TEST_CASE("mla_fp8_planted_small_workspace_is_caught", "[gpu]") {
  require_gpu_for_e4m3();
  const MlaSetup setup{k_aligned_shape, 8, 21, CacheFormat::Fp8};
  const std::size_t cached = 16;
  const std::size_t uncached = setup.tokens - cached;
  MlaFixture fixture(setup);
  const Request request = fixture.new_request();
  fixture.prefill(request, 0, cached);

  const std::size_t needed = mla_workspace_bytes(setup.shape, setup.format, cached, uncached);
  const std::size_t without_cached_tokens = mla_workspace_bytes(setup.shape, setup.format, 0, uncached);
  const std::size_t without_fp8 = mla_workspace_bytes(setup.shape, CacheFormat::Float32, cached, uncached);
  for (const std::size_t too_few : {without_cached_tokens, without_fp8, needed - sizeof(float)}) {
    CAPTURE(too_few, needed);
    CHECK(fixture.prefill(request, cached, uncached, too_few, needed).bytes_written_past == needed - too_few);
    CHECK_THROWS_WITH(
        fixture.prefill(request, cached, uncached, too_few, too_few),
        "the MLA workspace has " + std::to_string(too_few) + " bytes and needs " + std::to_string(needed));
  }
}

TEST_CASE("mla_float_one_pass", "[gpu]") {
  require_gpu();
  check_one_pass(CacheFormat::Float32);
  MlaFixture too_wide({{1, 8, 4, 4, k_mla_max_value + 1}, 4, 1, CacheFormat::Float32});
  CHECK_THROWS_WITH(too_wide.prefill(too_wide.new_request(), 0, 1),
                    "MLA needs a key, a value of at most 128 elements, and pages that hold a token");
}

TEST_CASE("mla_float_kv_reuse_equals_one_pass", "[gpu]") {
  require_gpu();
  check_reuse(CacheFormat::Float32);
}

TEST_CASE("mla_float_chunked_prefill_equals_one_pass", "[gpu]") {
  require_gpu();
  check_chunked(CacheFormat::Float32);
}

TEST_CASE("mla_float_workspace_with_kv_reuse", "[gpu]") {
  require_gpu();
  check_workspace(CacheFormat::Float32);
}

}  // namespace kernels::testing
