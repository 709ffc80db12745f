#include "plan/facts.hpp"

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

bool selects(const std::string& condition, const Facts& facts) {
  const Catalog catalog = load({.lists = "l: [{condition: " + condition + ", tests: [t]}]"});
  return !selected_entries(catalog.lists.at("l"), facts).empty();
}

TEST_CASE("terms, ranges and wildcards select blocks by their facts") {
  CHECK(selects("{terms: {backend: pytorch}}", {{"backend", {"pytorch"}}}));
  CHECK_FALSE(selects("{terms: {backend: pytorch}}", {{"backend", {"PyTorch"}}}));
  CHECK(selects("{terms: {compute_capability: [9.0, 10.3]}}", {{"compute_capability", {"9"}}}));
  CHECK(selects("{terms: {supports_fp8: True}}", {{"supports_fp8", {"true"}}}));
  CHECK(selects("{ranges: {n: {gt: 1, lte: 8.6}}}", {{"n", {"8.6"}}}));
  CHECK_FALSE(selects("{ranges: {n: {gt: 1}}}", {{"n", {"1"}}}));
  CHECK_FALSE(selects("{ranges: {n: {lt: 9}}}", {{"n", {"na"}}}));
  CHECK(selects("{wildcards: {gpu: ['*h100*', '*b200*']}}", {{"gpu", {"GB200"}}}));
  CHECK(selects("{wildcards: {cpu: aarch64}, terms: {a: b}, ranges: {n: {gte: 1}}}", {}));
}

TEST_CASE("a list's gpu clause fits any of the type's names") {
  const Catalog catalog = load({.stages = "- {name: DGX_B300-X, list: plain}"});
  const Facts facts = stage_facts(catalog.definitions.at(0));
  CHECK(
      selects("{wildcards: {gpu: '*gb110*'}, terms: {supports_fp8: true, compute_capability: 10.3}}", facts));
  CHECK_FALSE(selects("{wildcards: {gpu: '*h100*'}}", facts));
}

}  // namespace
}  // namespace proctor::testing
