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

// Replaces the file atomically, so that no reader sees partial content.
void replace_file(const std::string& path, const std::string& content) {
  const std::string temporary = path + ".tmp";
  std::ofstream file(temporary, std::ios::binary);
  file << content;
  file.close();
  if (!file || std::rename(temporary.c_str(), path.c_str()) != 0) {
    throw std::runtime_error("cannot write the rendezvous file " + path + ": " + std::strerror(errno));
  }
}

// An NFS client caches the fact that a file is missing until it opens the folder again.
void refresh_folder_of(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (DIR* listing = opendir(folder.c_str())) {
    closedir(listing);
  }
}

}  // namespace

Rendezvous::Rendezvous(std::string path, const Placement& placement, std::string id)
    : m_path(std::move(path)), m_placement(placement), m_id(std::move(id)) {
  m_status.token = random_token();
  m_status.leader_token = placement.rank == 0 ? m_status.token : 0;
  write_status(m_status);
}

bool Rendezvous::try_exchange_id() {
  refresh_folder_of(m_path);
  if (m_placement.rank == 0) {
    write_id_file();
  } else if (m_status.leader_token == 0) {
    read_id_file();
  }
  return absent().empty();
}

void Rendezvous::write_id_file() {
  std::string content;
  for (int rank = 0; rank < m_placement.ranks; ++rank) {
    content += std::to_string(read_status(rank).token) + "\n";
  }
  content += m_id;
  if (content != m_id_file_content) {
    replace_file(m_path, content);
    m_id_file_content = content;
  }
}

void Rendezvous::read_id_file() {
  std::ifstream file(m_path, std::ios::binary);
  std::vector<std::uint64_t> tokens(m_placement.ranks);
  for (std::uint64_t& token : tokens) {
    file >> token;
  }
  if (file.get() == '\n' && tokens[m_placement.rank] == m_status.token) {
    m_id.assign(std::istreambuf_iterator<char>(file), {});
    m_status.leader_token = tokens.front();
    write_status(m_status);
  }
}

void Rendezvous::enter_next_operation() {
  m_status.progress += 2;
  write_status(m_status);
}

std::vector<int> Rendezvous::absent() const {
  return ranks_behind(m_status.progress);
}

void Rendezvous::report_timeout() const {
  write_status({m_status.token, m_status.leader_token, m_status.progress + 1});
}

std::vector<int> Rendezvous::unresponsive() const {
  return ranks_behind(m_status.progress + 1);
}

std::vector<int> Rendezvous::ranks_behind(std::uint64_t progress) const {
  if (m_status.leader_token == 0) {
    return {0};  // without rank 0's token, current status files cannot be told from stale ones
  }
  refresh_folder_of(m_path);
  std::vector<int> ranks;
  for (int rank = 0; rank < m_placement.ranks; ++rank) {
    const RankStatus status = read_status(rank);
    if (status.leader_token != m_status.leader_token || status.progress < progress) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

Rendezvous::RankStatus Rendezvous::read_status(int rank) const {
  std::ifstream file(m_path + "." + std::to_string(rank));
  RankStatus status;
  return file >> status.token >> status.leader_token >> status.progress ? status : RankStatus{};
}

void Rendezvous::write_status(const RankStatus& status) const {
  replace_file(m_path + "." + std::to_string(m_placement.rank),
               std::to_string(status.token) + " " + std::to_string(status.leader_token) + " " +
                   std::to_string(status.progress) + "\n");
}

}  // namespace kernels
