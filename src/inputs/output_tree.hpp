#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "inputs/digest_cache.hpp"
#include "inputs/output_manifest.hpp"

namespace proctor {

// Reads and writes a step's outputs in the checkout. Tests may change the checkout meanwhile, and on the
// server they have fewer rights than Proctor. So each name is opened within its open folder, and no link is
// followed.
class OutputTree {
 public:
  // Gets an open file and the digest of its content.
  using Saver = std::function<Result<>(int file, const std::string& digest)>;
  // Writes the content with this digest to an open file.
  using Loader = std::function<Result<>(const std::string& digest, int file)>;

  // The paths in `left_alone` are neither read nor written, and nor is anything in them.
  OutputTree(std::string root, const std::set<std::string>& left_alone, DigestCache& cache)
      : m_root(std::move(root)), m_left_alone(left_alone), m_cache(cache) {}

  Result<OutputManifest> read(const std::vector<std::string>& outputs, const Saver& save);
  // Writes what differs from the manifest, and deletes what it lacks.
  Result<> write(const std::vector<std::string>& outputs, const OutputManifest& manifest, const Loader& load);

 private:
  Result<Descriptor> open_parent(const std::string& path, bool create) const;
  Result<KeptEntry> read_leaf(int parent, const std::string& path, const FileStamp& stamp, const Saver& save);
  Result<> read_entry(int parent, const std::string& path, OutputManifest& manifest, const Saver& save);
  Result<> write_entry(int parent, const std::string& path, const OutputManifest& manifest,
                       const Loader& load);
  Result<> write_folder(int parent, const std::string& path, const OutputManifest& manifest,
                        const Loader& load);
  Result<> write_leaf(int parent, const std::string& path, const KeptEntry& entry, const Loader& load) const;
  Result<> remove(int parent, const std::string& path) const;
  bool give_to_owner(int parent, const std::string& name) const;

  std::string m_root;
  const std::set<std::string>& m_left_alone;
  DigestCache& m_cache;
};

// A path under which an open file can be opened again.
std::string path_of_descriptor(int file);

}  // namespace proctor
