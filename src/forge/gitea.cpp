#include "forge/gitea.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/rest_forge.hpp"

namespace proctor {
namespace {

class Gitea final : public RestForge {
 public:
  Gitea(const ForgeConfig& config, const ForgeAccess& access)
      : RestForge(config, access,
                  {.token_scheme = "token",
                   .headers = {"Accept: application/json"},
                   .page_size = "limit=50",
                   .branch_commit = "/commit/id"}) {}

  // Gitea sends its signature and the event's name both in its own headers and in GitHub's. Either will do.
  bool is_signed(const ForgeDelivery& delivery, const std::string& secret) const override {
    const std::string digest = hmac_sha256(secret, delivery.body);
    return same_secret(delivery.header("x-gitea-signature"), digest) ||
           same_secret(delivery.header("x-hub-signature-256"), "sha256=" + digest);
  }

 private:
  // Gitea's links name its public address, which the bot may be unable to reach. So the next page's address
  // is built from its number.
  std::string next_page_url(const Page& page) const override {
    const auto total = parse_integer(page.response.header("x-total-count")).value_or(0);
    const bool more = page.items > 0 && std::cmp_less(page.items_so_far, total);
    return more ? page.first_url + "&page=" + std::to_string(page.number + 1) : "";
  }

  std::string event_name(const ForgeDelivery& delivery) const override {
    const std::string name = delivery.header("x-github-event");
    return name.empty() ? delivery.header("x-gitea-event") : name;
  }

  // A review has neither an id nor a time here, so the digest of the delivery identifies it.
  std::optional<ForgeComment> read_review(const ForgeDelivery& delivery, const Payload& json,
                                          WallTime now) const override {
    if (!event_name(delivery).starts_with("pull_request_") || text_at(json, "/action") != "reviewed") {
      return std::nullopt;
    }
    return ForgeComment{.pull = pull_number(text_at(json, "/pull_request/number")),
                        .user = text_at(json, "/sender/login"),
                        .body = text_at(json, "/review/content"),
                        .written = std::chrono::floor<std::chrono::seconds>(now),
                        .review = sha256(delivery.body)};
  }
};

std::unique_ptr<Forge> create_gitea(const ForgeConfig& config, const ForgeAccess& access) {
  return std::make_unique<Gitea>(config, access);
}

}  // namespace

const ForgeType& gitea_forge_type() {
  static const ForgeType k_type{
      .name = "gitea", .api_path = "/api/v1", .pull_path = "/pulls/", .create = create_gitea};
  return k_type;
}

}  // namespace proctor
