#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forge/github_app.hpp"
#include "forge/payload.hpp"
#include "forge/repository_pins.hpp"
#include "forge/rest_client.hpp"

namespace proctor {

// Fits a text into GitHub's limits for a status: 140 characters, none of which takes four bytes in UTF-8.
std::string status_description(std::string_view text);
// True if the clone address is on the API's own host, or on X when the API is on api.X.
bool is_on_forge_host(const std::string& clone_url, const std::string& api_url);

// The endpoints and webhook events that GitHub and Gitea share. Each of the two supplies what differs.
class RestForge : public Forge {
 public:
  Result<std::vector<ForgeEvent>> parse_delivery(const ForgeDelivery& delivery) const override;
  ForgeResult<GitAccess> git_access(const std::string& repository, const std::string& url) override;
  ForgeResult<std::string> login() override;
  void pin(const std::string& repository, const RepositoryIdentity& identity) override {
    m_pins.pin(repository, identity);
  }
  ForgeResult<RepositoryIdentity> locate(const std::string& repository) override;
  ForgeResult<WritesTried> try_writing(const std::string& repository) override;
  ForgeResult<bool> can_write(const std::string& repository, const std::string& user) override;
  ForgeResult<std::vector<std::string>> list_writers(const std::string& repository) override;
  ForgeResult<std::vector<MergeGroupChanged>> merge_groups(const std::string& repository) override;
  ForgeResult<std::vector<std::string>> status_contexts(const std::string& repository,
                                                        const std::string& commit) override;
  ForgeResult<PullRequest> pull(const Thread& thread) override;
  ForgeResult<std::vector<PullRequest>> open_pulls(const std::string& repository) override;
  ForgeResult<std::optional<PullRequest>> merged_pull(const std::string& repository,
                                                      const std::string& branch,
                                                      const std::vector<std::string>& commits) override;
  ForgeResult<BranchPushed> default_branch(const std::string& repository) override;
  ForgeResult<std::vector<ForgeComment>> comments(const Thread& thread) override;
  ForgeResult<std::vector<ForgeComment>> comments_since(const std::string& repository,
                                                        WallTime since) override;
  ForgeResult<std::int64_t> post_comment(const Thread& thread, const std::string& text) override;
  ForgeResult<> edit_comment(const std::string& repository, std::int64_t id,
                             const std::string& text) override;
  ForgeResult<> set_status(const CommitStatus& status) override;
  ForgeResult<bool> is_protected(const std::string& repository, const std::string& branch) override;
  ForgeResult<PullRequest> open_pull(const std::string& repository, const PullProposal& proposal) override;
  ForgeResult<> edit_pull(const Thread& thread, const std::string& title,
                          const std::string& description) override;
  ForgeResult<> close_pull(const Thread& thread) override;
  size_t failed_requests() const override { return m_client.failed_requests(); }
  ForgeHealth health() const override;

 protected:
  struct Dialect {
    std::string token_scheme;          // the word before the token in the Authorization header
    std::vector<std::string> headers;  // for the media type
    std::string page_size;             // the query parameter that asks for the largest pages
    std::string branch_commit;         // the JSON pointer to a branch's commit id
    bool lists_writers = false;        // its list of collaborators has teams' members, and can be filtered
    bool has_merge_queues = false;
    bool lists_pulls_of_commits = false;  // otherwise it knows only the last commit of each merge
  };
  // A page of a list that has just been read.
  struct Page {
    const std::string& first_url;
    int number = 1;
    const HttpResponse& response;
    size_t items = 0;
    size_t items_so_far = 0;  // including this page's
  };

  RestForge(const ForgeConfig& config, const ForgeAccess& access, Dialect dialect);

 private:
  // Returns an empty text after the last page.
  virtual std::string next_page_url(const Page& page) const = 0;
  virtual std::string event_name(const ForgeDelivery& delivery) const = 0;
  // If the delivery announces a review, returns the review's own text as a comment.
  virtual std::optional<ForgeComment> read_review(const ForgeDelivery& delivery, const Payload& json,
                                                  WallTime now) const = 0;

  // A `root` is a repository's path in the API, and `path` continues it.
  ForgeResult<std::string> root_of(const std::string& repository);
  ForgeResult<std::string> token_for(const std::string& root);
  ForgeResult<HttpResponse> send(const std::string& root, RestRequest request);
  ForgeResult<RepositoryIdentity> identify(const std::string& root);

  ForgeResult<HttpResponse> call(const std::string& method, const std::string& repository,
                                 const std::string& path, const std::string& body = "");
  ForgeResult<std::string> get(const std::string& repository, const std::string& path);
  template <typename Item, typename Read>
  ForgeResult<std::vector<Item>> get_all(const std::string& repository, const std::string& path,
                                         const Read& read);
  ForgeResult<std::vector<ForgeComment>> get_comments(const std::string& repository, const std::string& path);
  ForgeResult<std::vector<PullRequest>> pulls_of_commit(const std::string& repository,
                                                        const std::string& commit);
  ForgeResult<bool> is_rebased_from(const Thread& thread, const std::string& commit);

  ForgeConfig m_config;
  std::string m_token;  // empty for an App
  const Clock& m_clock;
  Dialect m_dialect;
  RestClient m_client;
  std::optional<GitHubApp> m_app;
  RepositoryPins m_pins;
  std::mutex m_login;
};

}  // namespace proctor
