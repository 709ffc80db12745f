#include "comm/rendezvous.hpp"

#include <dirent.h>
#include <sys/random.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <stdexcept>
#include <utility>

namespace kernels {
namespace {

std::uint64_t random_token() {
  std::uint64_t token = 0;
  if (getentropy(&token, sizeof token) != 0) {
    throw std::runtime_error(std::string("getentropy failed: ") + std::strerror(errno));
  }
  return token | 1;  // zero stands for "unknown"
}

// Readers see the old file or the new one, never a part.
void replace_file(const std::string& path, const std::string& content) {
  const std::string draft = path + ".draft";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
    throw std::runtime_error("cannot write the rendezvous file " + path + ": " + std::strerror(errno));
  }
}

// An NFS client remembers that a file was missing until it looks at the folder again.
void refresh_folder_of(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (DIR* listing = opendir(folder.c_str())) {
    closedir(listing);
  }
}

}  // namespace

Rendezvous::Rendezvous(std::string path, const Placement& placement, std::string id)
    : m_path(std::move(path)), m_placement(placement), m_id(std::move(id)) {
  m_card.token = random_token();
  m_card.leader_token = placement.rank == 0 ? m_card.token : 0;
  write_card(m_card);
}

bool Rendezvous::try_meet() {
  refresh_folder_of(m_path);
  if (m_placement.rank == 0) {
    announce();
  } else if (m_card.leader_token == 0) {
    listen();
  }
  return absent().empty();
}

void Rendezvous::announce() {
  std::string announcement;
  for (int rank = 0; rank < m_placement.ranks; ++rank) {
    announcement += std::to_string(read_card(rank).token) + "\n";
  }
  announcement += m_id;
  if (announcement != m_announced) {
    replace_file(m_path, announcement);
    m_announced = announcement;
  }
}

void Rendezvous::listen() {
  std::ifstream file(m_path, std::ios::binary);
  std::vector<std::uint64_t> tokens(m_placement.ranks);
  for (std::uint64_t& token : tokens) {
    file >> token;
  }
  if (file.get() == '\n' && tokens[m_placement.rank] == m_card.token) {
    m_id.assign(std::istreambuf_iterator<char>(file), {});
    m_card.leader_token = tokens.front();
    write_card(m_card);
  }
}

void Rendezvous::enter_next_operation() {
  m_card.progress += 2;
  write_card(m_card);
}

std::vector<int> Rendezvous::absent() const {
  return ranks_short_of(m_card.progress);
}

void Rendezvous::give_up() const {
  write_card({m_card.token, m_card.leader_token, m_card.progress + 1});
}

std::vector<int> Rendezvous::silent() const {
  return ranks_short_of(m_card.progress + 1);
}

std::vector<int> Rendezvous::ranks_short_of(std::uint64_t progress) const {
  if (m_card.leader_token == 0) {
    return {0};  // without rank 0 there is no telling the others' cards from stale ones
  }
  refresh_folder_of(m_path);
  std::vector<int> ranks;
  for (int rank = 0; rank < m_placement.ranks; ++rank) {
    const Card card = read_card(rank);
    if (card.leader_token != m_card.leader_token || card.progress < progress) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

Rendezvous::Card Rendezvous::read_card(int rank) const {
  std::ifstream file(m_path + "." + std::to_string(rank));
  Card card;
  return file >> card.token >> card.leader_token >> card.progress ? card : Card{};
}

void Rendezvous::write_card(const Card& card) const {
  replace_file(m_path + "." + std::to_string(m_placement.rank), std::to_string(card.token) + " " +
                                                                    std::to_string(card.leader_token) + " " +
                                                                    std::to_string(card.progress) + "\n");
}

}  // namespace kernels
