#include "forge/github.hpp"

#include <chrono>
#include <memory>
#include <optional>

#include "base/date.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "forge/rest_forge.hpp"

namespace proctor {
namespace {

class GitHub final : public RestForge {
 public:
  GitHub(const ForgeConfig& config, const ForgeAccess& access)
      : RestForge(config, access,
                  {.token_scheme = "Bearer",
                   .headers = {"Accept: application/vnd.github+json"},
                   .page_size = "per_page=100",
                   .branch_commit = "/commit/sha",
                   .lists_writers = true,
                   .has_merge_queues = true,
                   .lists_pulls_of_commits = true}) {}

  bool is_signed(const ForgeDelivery& delivery, const std::string& secret) const override {
    return same_secret(delivery.header("x-hub-signature-256"),
                       "sha256=" + hmac_sha256(secret, delivery.body));
  }

 private:
  std::string next_page_url(const Page& page) const override {
    return next_page(page.response.header("link"));
  }

  std::string event_name(const ForgeDelivery& delivery) const override {
    return delivery.header("x-github-event");
  }

  std::optional<ForgeComment> read_review(const ForgeDelivery& delivery, const Payload& json,
                                          WallTime now) const override {
    const std::string id = text_at(json, "/review/id");
    if (event_name(delivery) != "pull_request_review" || text_at(json, "/action") != "submitted" ||
        id.empty()) {
      return std::nullopt;
    }
    return ForgeComment{.pull = pull_number(text_at(json, "/pull_request/number")),
                        .user = text_at(json, "/review/user/login"),
                        .body = text_at(json, "/review/body"),
                        .written = parse_timestamp(text_at(json, "/review/submitted_at"))
                                       .value_or(std::chrono::floor<std::chrono::seconds>(now)),
                        .review = id};
  }
};

std::unique_ptr<Forge> create_github(const ForgeConfig& config, const ForgeAccess& access) {
  return std::make_unique<GitHub>(config, access);
}

}  // namespace

const ForgeType& github_forge_type() {
  static const ForgeType k_type{.name = "github",
                                .default_api_url = "https://api.github.com",
                                .pull_path = "/pull/",
                                .write_gap = Seconds(1),
                                .writes_per_hour = 500,
                                .has_apps = true,
                                .create = create_github};
  return k_type;
}

std::string next_page(std::string_view link_header) {
  for (const std::string_view link : split(link_header, '<')) {
    if (const size_t end = link.find('>');
        end != std::string_view::npos && contains(link.substr(end), "\"next\"")) {
      return std::string(link.substr(0, end));
    }
  }
  return "";
}

}  // namespace proctor
