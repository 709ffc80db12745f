#pragma once

#include <map>
#include <mutex>
#include <string>

#include "forge/rest_client.hpp"

namespace proctor {

// Gets and renews the installation tokens of a GitHub App. A `repository` is a path of the API, such as
// "/repos/acme/engine", since each repository may belong to another installation. Threads may share it.
class GitHubApp {
 public:
  GitHubApp(const ForgeConfig& config, const ForgeAccess& access, RestClient& client);

  // Returns "NAME[bot]", the login under which the App's comments appear.
  ForgeResult<std::string> login();
  // Returns a token that has at least a quarter of its life left.
  ForgeResult<std::string> token(const std::string& repository);
  // Drops a token that the forge has refused, unless it has been replaced already.
  void discard(const std::string& repository, const std::string& token);

 private:
  struct InstallationToken {
    std::string text;
    Seconds renew_at{};
  };

  ForgeResult<HttpResponse> send_as_app(const std::string& method, const std::string& path);
  ForgeResult<InstallationToken> create_token(const std::string& repository);

  std::string m_api_url;
  std::string m_id;
  std::string m_key;
  const Clock& m_clock;
  RestClient& m_client;
  std::mutex m_mutex;
  std::map<std::string, InstallationToken> m_tokens;
};

}  // namespace proctor
