#include "server/checkout/remote.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

bool is_http(std::string_view url) {
  return url.starts_with("http://") || url.starts_with("https://");
}

// Returns an address with a scheme up to its path, such as "https://user@host:3000".
std::string before_path(const std::string& url) {
  return url.substr(0, url.find('/', url.find("://") + 3));
}

std::string without_login(const std::string& url) {
  const size_t at = is_http(url) ? before_path(url).rfind('@') : std::string::npos;
  return at == std::string::npos ? url : url.substr(0, url.find("://") + 3) + url.substr(at + 1);
}

std::string without_final_slashes(const std::string& url) {
  return url.substr(0, url.find_last_not_of('/') + 1);
}

std::string without_git_suffix(const std::string& url) {
  const std::string plain = without_final_slashes(url);
  return plain.ends_with(".git") ? plain.substr(0, plain.size() - 4) : plain;
}

// Returns what stands before OWNER/NAME in the address.
std::string forge_prefix(const GitRemote& top) {
  return resolve_submodule_url(top.shown(), "../../");
}

std::string host_in(std::string_view authority) {
  const std::string_view place = authority.substr(authority.find_last_of("@/") + 1);
  return lower(place.substr(0, place.find(':')));
}

// The server has no SSH key for a forge that it reaches by HTTP, but the repositories there are the same.
std::string over_http_if_on_forge(const GitRemote& top, const std::string& url) {
  const bool has_scheme = url.starts_with("ssh://");
  if (!is_http(top.url) || (!has_scheme && contains(url, "://"))) {
    return url;
  }
  const size_t end = has_scheme ? before_path(url).size() : url.find(':');
  if (end >= url.size() || host_in(url.substr(0, end)) != host_in(before_path(top.url))) {
    return url;
  }
  return forge_prefix(top) + url.substr(end + 1);
}

// A server or a file system could read any other address as one that no pattern allows.
bool is_plain_address(std::string_view url) {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || contains("-._~/:@+", {&c, 1}); };
  return std::ranges::all_of(url, is_plain) && !contains(url, "..") && !url.starts_with('-');
}

bool is_allowed(const GitRemote& top, const SubmoduleSettings& settings, const std::string& url) {
  const Case mode = is_http(url) ? Case::ignored : Case::sensitive;
  const auto matches = [&](const std::string& pattern) {
    const bool is_address = contains(pattern, ":") || pattern.starts_with('/');
    return wildcard_match(without_git_suffix(is_address ? pattern : forge_prefix(top) + pattern),
                          without_git_suffix(url), mode);
  };
  return without_git_suffix(url) == without_git_suffix(top.shown()) ||
         (is_plain_address(url) && std::ranges::any_of(settings.allowed, matches));
}

}  // namespace

std::string GitRemote::shown() const {
  return without_login(url);
}

std::string GitRemote::lfs_batch_url() const {
  const std::string server = lfs_url.empty() ? without_git_suffix(shown()) + ".git/info/lfs"
                                             : without_final_slashes(without_login(lfs_url));
  return is_http(url) && before_path(server) == before_path(shown()) ? server + "/objects/batch" : "";
}

std::string resolve_submodule_url(const std::string& parent, const std::string& declared) {
  if (!declared.starts_with("./") && !declared.starts_with("../")) {
    return declared;
  }
  std::string base = without_final_slashes(parent) + "/";
  std::string_view rest = declared;
  for (; rest.starts_with("./") || rest.starts_with("../"); rest.remove_prefix(rest.find('/') + 1)) {
    if (rest.starts_with("../") && base.size() > 1) {
      const size_t slash = base.rfind('/', base.size() - 2);
      base.resize((slash != std::string::npos ? slash : base.rfind(':')) + 1);
    }
  }
  return base + std::string(rest);
}

Result<GitRemote> submodule_remote(const GitRemote& top, const SubmoduleSettings& settings,
                                   const GitRemote& parent, const std::string& declared) {
  const std::string url = over_http_if_on_forge(top, resolve_submodule_url(parent.shown(), declared));
  if (!is_allowed(top, settings, url)) {
    if (!is_http(url)) {
      return fail(ErrorKind::invalid_input, fmt::format("'{}' is not an HTTP address. {}",
                                                        abridged(declared, 200), how_to_allow(top, url)));
    }
    return GitRemote{.url = url, .anonymous = true};
  }
  if (is_http(url) && is_http(top.url) && before_path(url) == before_path(top.shown())) {
    return GitRemote{before_path(top.url) + url.substr(before_path(url).size()), top.authorization};
  }
  return GitRemote{url};
}

bool is_on_same_forge(const GitRemote& top, const std::string& url) {
  const std::string own = top.shown();
  const auto starts_with = [&](const std::string& start) {
    return is_plain_address(url) && lower(url).starts_with(lower(start));
  };
  if (is_http(own)) {
    return starts_with(before_path(own) + "/") && starts_with(forge_prefix(top));
  }
  const std::string host = host_in(contains(own, "://") ? before_path(own) : own.substr(0, own.find(':')));
  return contains(own, ":") && !host.empty() && starts_with("https://" + host + "/");
}

std::string how_to_allow(const GitRemote& top, const std::string& url) {
  const std::string name = without_git_suffix(without_login(url));
  const std::string prefix = forge_prefix(top);
  return fmt::format("The server's operator can allow it by adding '{}' to this repository's 'submodules'.",
                     abridged(name.starts_with(prefix) ? name.substr(prefix.size()) : name, 200));
}

}  // namespace proctor
