#include "evidence/input_files.hpp"

#include <algorithm>
#include <numeric>

#include "base/digest.hpp"

namespace proctor {
namespace {

std::vector<uint32_t> every_index(size_t count) {
  std::vector<uint32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0U);
  return indices;
}

// Each file is the length of the start that its path shares with the one before, the rest of its path, a zero
// byte and its digest.
std::string encode_members(const Snapshot& snapshot, const std::vector<uint32_t>& members) {
  constexpr size_t k_most_shared = 255;
  constexpr size_t k_usual_bytes = 64;
  std::string bytes;
  bytes.reserve(members.size() * k_usual_bytes);
  std::string_view previous;
  for (const uint32_t index : members) {
    const InputFile& file = snapshot.files[index];
    const auto shared =
        static_cast<size_t>(std::ranges::mismatch(previous, file.path).in1 - previous.begin());
    bytes += static_cast<char>(shared);
    bytes.append(file.path, shared) += '\0';
    bytes.append(reinterpret_cast<const char*>(file.digest.data()), file.digest.size());
    previous = std::string_view(file.path).substr(0, k_most_shared);
  }
  return bytes;
}

}  // namespace

const InputFile* Snapshot::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(files, path, std::less<>(), &InputFile::path);
  return found != files.end() && found->path == path ? &*found : nullptr;
}

InputFiles::InputFiles(std::shared_ptr<const Snapshot> snapshot, std::vector<uint32_t> members) {
  std::string digest = sha256(encode_members(*snapshot, members));
  m_data = std::make_shared<const Data>(Data{std::move(snapshot), std::move(members), std::move(digest)});
}

InputFiles::InputFiles(const std::shared_ptr<const Snapshot>& snapshot)
    : InputFiles(snapshot, every_index(snapshot->files.size())) {}

const InputFile* InputFiles::find(std::string_view path) const {
  const Snapshot& snapshot = *m_data->snapshot;
  const InputFile* file = snapshot.find(path);
  const bool is_member =
      file != nullptr &&
      std::ranges::binary_search(m_data->members, static_cast<uint32_t>(file - snapshot.files.data()));
  return is_member ? file : nullptr;
}

std::vector<FileDifference> differences(const InputFiles& before, const InputFiles& after) {
  std::vector<FileDifference> found;
  size_t old = 0;
  size_t now = 0;
  while (old < before.size() || now < after.size()) {
    if (now == after.size() || (old < before.size() && before[old].path < after[now].path)) {
      found.push_back({before[old++].path, FileDifference::Kind::removed});
    } else if (old == before.size() || after[now].path < before[old].path) {
      found.push_back({after[now++].path, FileDifference::Kind::added});
    } else {
      if (before[old].digest != after[now].digest) {
        found.push_back({after[now].path, FileDifference::Kind::changed});
      }
      ++old;
      ++now;
    }
  }
  return found;
}

std::string encode_input_files(const InputFiles& files) {
  return encode_members(*files.m_data->snapshot, files.m_data->members);
}

std::optional<InputFiles> decode_input_files(std::string_view bytes) {
  const auto snapshot = std::make_shared<Snapshot>();
  std::string previous;
  while (!bytes.empty()) {
    InputFile file;
    const size_t shared = static_cast<unsigned char>(bytes.front());
    const size_t end = bytes.find('\0', 1);
    if (shared > previous.size() || end == std::string_view::npos ||
        bytes.size() - end <= file.digest.size()) {
      return std::nullopt;
    }
    file.path = previous.substr(0, shared).append(bytes.substr(1, end - 1));
    if (file.path <= previous) {
      return std::nullopt;
    }
    std::ranges::copy(bytes.substr(end + 1, file.digest.size()), file.digest.begin());
    bytes.remove_prefix(end + 1 + file.digest.size());
    previous = file.path;
    snapshot->files.push_back(std::move(file));
  }
  return InputFiles(snapshot);
}

}  // namespace proctor
