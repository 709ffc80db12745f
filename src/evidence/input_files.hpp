#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

// Stands for a file's content, kind and mode.
using FileDigest = std::array<unsigned char, 32>;

struct InputFile {
  // From the project's root. A file elsewhere in the checkout starts with "../".
  std::string path;
  FileDigest digest{};
};

// The files of a checkout that git does not ignore, at one moment.
struct Snapshot {
  std::vector<InputFile> files;  // sorted by path
  // For each path whose content could not be established, a sentence that names it and says why. The path of
  // a folder ends in a slash, and stands for all that it may hold.
  std::map<std::string, std::string> doubts;

  const InputFile* find(std::string_view path) const;
};

// The files on which a result depends. A copy shares its data, so every test can hold one.
class InputFiles {
 public:
  // `members` are ascending indices into the snapshot's files.
  InputFiles(std::shared_ptr<const Snapshot> snapshot, std::vector<uint32_t> members);
  // All the files of the snapshot, as when a stored set is read back.
  explicit InputFiles(const std::shared_ptr<const Snapshot>& snapshot);

  size_t size() const { return m_data->members.size(); }
  const InputFile& operator[](size_t index) const { return m_data->snapshot->files[m_data->members[index]]; }
  const InputFile* find(std::string_view path) const;
  // Covers the paths and their digests, and nothing of the snapshot's other files.
  const std::string& digest() const { return m_data->digest; }

 private:
  friend std::string encode_input_files(const InputFiles& files);

  struct Data {
    std::shared_ptr<const Snapshot> snapshot;
    std::vector<uint32_t> members;
    std::string digest;
  };
  std::shared_ptr<const Data> m_data;
};

struct FileDifference {
  enum class Kind { added, changed, removed };
  std::string path;
  Kind kind;

  bool operator==(const FileDifference&) const = default;
};

// Sorted by path.
std::vector<FileDifference> differences(const InputFiles& before, const InputFiles& after);

// The bytes are not text. `decode_input_files` returns nothing if they are damaged.
std::string encode_input_files(const InputFiles& files);
std::optional<InputFiles> decode_input_files(std::string_view bytes);

}  // namespace proctor
