#include "server/state/repository_ids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "http/client.hpp"

namespace proctor {
namespace {

// An id means nothing on another forge, so each key has the forge's address.
std::string listed_key(const ServerConfig& config, const Repository& repository) {
  return fmt::format("repository-id:{}:{}", url_origin(config.forge.api_url),
                     lower(repository.listed_name()));
}

std::string stored_names_prefix(const ServerConfig& config) {
  return fmt::format("repository-name:{}:", url_origin(config.forge.api_url));
}

std::string stored_name(const ServerConfig& config, BotStore& store, const Repository& repository) {
  const auto names = store.values(stored_names_prefix(config));
  const std::string id = std::to_string(repository.id);
  if (names.contains(id)) {
    return names.at(id);
  }
  const bool is_taken = std::ranges::any_of(
      names, [&](const auto& entry) { return equal_ignoring_case(entry.second, repository.name); });
  std::string name = is_taken ? repository.name + "-" + id : repository.name;
  store.set_value(stored_names_prefix(config) + id, name);
  return name;
}

}  // namespace

Result<> use_stored_names(ServerConfig& config, BotStore& store) {
  std::map<std::int64_t, std::string> listed;
  for (Repository& repository : config.repositories) {
    if (repository.id == 0) {
      repository.id = parse_integer(store.value(listed_key(config, repository))).value_or(0);
    }
    if (repository.id == 0) {
      continue;
    }
    if (const auto [first, is_new] = listed.emplace(repository.id, repository.listed_name()); !is_new) {
      return fail(ErrorKind::conflict,
                  fmt::format("'{}' and '{}' are both the repository with the id {}; keep one, or give the "
                              "other its own 'id'",
                              first->second, repository.listed_name(), repository.id));
    }
    store.set_value(listed_key(config, repository), std::to_string(repository.id));
    repository.name_in_file = repository.listed_name();
    repository.name = stored_name(config, store, repository);
  }
  return {};
}

bool has_unlisted_repository(const ServerConfig& config, BotStore& store) {
  return std::ranges::any_of(store.values(stored_names_prefix(config)), [&](const auto& entry) {
    return std::ranges::none_of(config.repositories, [&](const Repository& repository) {
      return std::to_string(repository.id) == entry.first;
    });
  });
}

void remember_id(const ServerConfig& config, BotStore& store, const Repository& repository, std::int64_t id) {
  Repository identified = repository;
  identified.id = id;
  store.transaction([&] {
    store.set_value(listed_key(config, repository), std::to_string(id));
    stored_name(config, store, identified);
  });
}

void pin_repositories(const ServerConfig& config, Forge& forge) {
  for (const Repository& repository : config.repositories) {
    if (repository.id != 0) {
      forge.pin(repository.name, {repository.id, repository.listed_name()});
    }
  }
}

}  // namespace proctor
