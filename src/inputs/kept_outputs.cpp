#include "inputs/kept_outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <tuple>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "git/work_tree.hpp"
#include "inputs/output_tree.hpp"
#include "store/output_folder.hpp"

namespace proctor {
namespace {

Result<> copy_content(int from, int to) {
  constexpr size_t k_most_at_once = size_t{1} << 30U;
  off_t offset = 0;
  ssize_t count = 0;
  while ((count = ::sendfile(to, from, &offset, k_most_at_once)) > 0 || (count < 0 && errno == EINTR)) {
  }
  return count == 0 ? Result<>{} : fail(ErrorKind::system, "cannot copy a file: " + system_error_text());
}

Result<> save_content(int file, const std::string& own, const std::string& shared) {
  if (::link(shared.c_str(), own.c_str()) == 0 || errno == EEXIST) {
    return {};
  }
  const Descriptor copy(::open(own.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));
  if (!copy) {
    return errno == EEXIST
               ? Result<>{}
               : fail(ErrorKind::system, fmt::format("cannot write '{}': {}", own, system_error_text()));
  }
  return copy_content(file, copy.get()).map([&] { std::ignore = ::link(own.c_str(), shared.c_str()); });
}

}  // namespace

KeptOutputs::KeptOutputs(CheckoutOptions options) : m_options(std::move(options)) {
  if (m_options.outputs.empty()) {
    return;
  }
  m_left_alone = tracked_files_in(m_options.root, m_options.outputs).map([&](const auto& tracked) {
    std::set<std::string> paths(tracked.begin(), tracked.end());
    auto own_paths = m_options.own_paths;
    own_paths.push_back(m_options.state);
    for (const std::string& path : own_paths) {
      if (path.starts_with(m_options.root + "/")) {
        paths.insert(path.substr(m_options.root.size() + 1));
      }
    }
    return paths;
  });
}

std::string KeptOutputs::folder_of(const OutputsKey& key) const {
  return step_output_folder(m_options.state, key.run, key.fingerprint);
}

Result<> KeptOutputs::check_paths(const std::vector<std::string>& outputs) const {
  if (!m_left_alone) {
    return fail(m_left_alone.error());
  }
  for (const std::string& output : outputs) {
    if (std::ranges::any_of(*m_left_alone,
                            [&](const std::string& path) { return is_within(output, path); })) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("'{}' is tracked by git, or is Proctor's own", output));
    }
  }
  return {};
}

Result<> KeptOutputs::keep(const OutputsKey& key, const std::vector<std::string>& outputs) const {
  if (auto usable = check_paths(outputs); !usable) {
    return usable;
  }
  const std::string folder = folder_of(key);
  std::error_code error;
  std::filesystem::remove_all(folder, error);
  for (const std::string& path : {folder, shared_content_folder(m_options.state)}) {
    if (std::filesystem::create_directories(path, error); error) {
      return fail(ErrorKind::system, fmt::format("cannot make '{}': {}", path, error.message()));
    }
  }
  DigestCache cache(m_options, "outputs");
  const auto save = [&](int file, const std::string& digest) {
    return save_content(file, folder + "/" + digest, shared_content_folder(m_options.state) + "/" + digest);
  };
  auto kept = OutputTree(m_options.root, *m_left_alone, cache)
                  .read(outputs, save)
                  .and_then([&](const auto& manifest) {
                    return write_file_atomically(folder + "/manifest", encode_manifest(manifest));
                  });
  cache.save();
  if (!kept) {
    std::filesystem::remove_all(folder, error);
    remove_unused_contents(m_options.state);
  }
  return kept;
}

Result<OutputManifest> KeptOutputs::usable_manifest(const OutputsKey& key,
                                                    const std::vector<std::string>& outputs) const {
  if (auto usable = check_paths(outputs); !usable) {
    return fail(usable.error());
  }
  const auto bytes = read_file(folder_of(key) + "/manifest");
  auto manifest = bytes ? decode_manifest(*bytes) : std::nullopt;
  const auto is_kept = [&](const std::string& output) { return manifest->entries.contains(output); };
  if (!manifest || !std::ranges::all_of(outputs, is_kept)) {
    return fail(ErrorKind::not_found, fmt::format("run {} kept no copy of its outputs", key.run));
  }
  if (manifest->root != m_options.root && !m_options.stands_in) {
    return fail(ErrorKind::conflict,
                fmt::format("run {} made its outputs in another folder, {}", key.run, manifest->root));
  }
  return std::move(*manifest);
}

Result<> KeptOutputs::check(const OutputsKey& key, const std::vector<std::string>& outputs) const {
  return usable_manifest(key, outputs).map([](const OutputManifest&) {});
}

Result<> KeptOutputs::put_back(const OutputsKey& key, const std::vector<std::string>& outputs) const {
  const auto manifest = usable_manifest(key, outputs);
  if (!manifest) {
    return fail(manifest.error());
  }
  const auto load = [&](const std::string& digest, int file) -> Result<> {
    const Descriptor copy(::open((folder_of(key) + "/" + digest).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (auto copied = copy ? copy_content(copy.get(), file) : Result<>{}; !copied) {
      return copied;
    }
    if (!copy || sha256_of_file(path_of_descriptor(file)) != digest) {
      ::unlink((shared_content_folder(m_options.state) + "/" + digest)
                   .c_str());  // so that no later run links to it
      return fail(ErrorKind::damaged, fmt::format("the copy of its outputs from run {} is damaged", key.run));
    }
    return {};
  };
  DigestCache cache(m_options, "outputs");
  OutputTree tree(m_options.root, *m_left_alone, cache);
  auto written = tree.write(outputs, *manifest, load);
  if (!written) {
    // A mixture of two builds could mislead the build tool, so the step starts from nothing.
    (void)tree.write(outputs, {}, load);
  }
  cache.save();
  return written;
}

}  // namespace proctor
