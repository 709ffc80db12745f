#include "inputs/checkout.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/encoding.hpp"
#include "inputs/change_watch.hpp"
#include "inputs/link_targets.hpp"

namespace proctor {
namespace {

std::string shown_path(const std::string& path) {
  return path == "/" ? "the checkout" : printable_line(path);
}

std::shared_ptr<const Snapshot> make_snapshot(const CheckoutScan& scan, const CheckoutPaths& paths) {
  const auto snapshot = std::make_shared<Snapshot>();
  snapshot->files.reserve(scan.files.size());
  for (const CheckoutScan::File& file : scan.files) {
    snapshot->files.push_back({paths.root().empty() ? file.path : paths.from_root(file.path), file.digest});
  }
  if (!paths.root().empty()) {
    std::ranges::sort(snapshot->files, {}, &InputFile::path);
  }
  for (const auto& [path, reason] : scan.doubts) {
    const std::string name = paths.from_root(path);
    snapshot->doubts.emplace(name, shown_path(name) + " " + reason);
  }
  return snapshot;
}

class WatchedCheckout final : public Checkout {
 public:
  WatchedCheckout(const CheckoutOptions& options, CheckoutPaths paths) : m_paths(std::move(paths)) {
    if (options.watch) {
      m_events.open();
    }
    DigestCache cache(options, "files");
    m_scan = scan_checkout(m_paths, options.watch ? &m_events : nullptr, cache);
    hash_links(m_scan, m_paths, cache, options.untrusted);
    cache.save();
    m_snapshot = make_snapshot(m_scan, m_paths);
    if (options.watch) {
      m_watch.emplace(m_scan, m_paths, m_events);
    }
  }

  // False if git ignores the project, as it does a scratch project in a home folder that is a checkout.
  bool holds_project() const {
    const auto first = m_scan.first_from(m_paths.root());
    return (first != m_scan.files.end() && first->path.starts_with(m_paths.root())) || !m_scan.doubts.empty();
  }

  const std::shared_ptr<const Snapshot>& snapshot() const override { return m_snapshot; }
  const std::vector<std::string>& changes() const override { return m_changes; }

  ObservedCheckout place() const override {
    const auto folder = [&](const std::string& path) {
      const std::string absolute = m_paths.absolute(path);
      return absolute.substr(0, absolute.size() - 1);
    };
    return {folder(""), folder(m_paths.root())};
  }

  std::vector<std::string> own_paths() const override {
    std::vector<std::string> paths;
    std::ranges::transform(m_paths.own_paths(), std::back_inserter(paths),
                           [&](const std::string& path) { return m_paths.from_root(path); });
    return paths;
  }

  std::optional<FileDigest> unchanged_digest(const std::string& path, const FileStamp& stamp) const override {
    const std::string from_top = m_paths.root() + path;
    const CheckoutScan::File* file = m_scan.find(
        path.starts_with("../") ? std::filesystem::path(from_top).lexically_normal().string() : from_top);
    const bool is_same = file != nullptr && file->stamp == stamp && !m_kinds.contains(path) &&
                         !m_snapshot->doubts.contains(path);
    return is_same ? std::optional(file->digest) : std::nullopt;
  }

  std::string describe(const std::string& change) const override {
    const auto kind = m_kinds.find(change);
    switch (kind == m_kinds.end() ? PathChange::Kind::changed : kind->second) {
      case PathChange::Kind::appeared:
        return shown_path(change) + " appeared during the run";
      case PathChange::Kind::went_away:
        return shown_path(change) + " went away during the run";
      case PathChange::Kind::unknown_entry:
        return fmt::format("a file in {} may have appeared or gone during the run", shown_path(change));
      case PathChange::Kind::changed:
        break;
    }
    return shown_path(change) + " changed during the run";
  }

  bool refresh() override {
    std::vector<PathChange> fresh;
    const bool is_whole = m_watch && m_watch->refresh(fresh);
    add(fresh);
    return is_whole;
  }

  void verify() override {
    std::vector<PathChange> fresh;
    if (m_watch) {
      m_watch->verify(fresh);
    }
    add(fresh);
  }

  void note_added_in_copies(const std::vector<std::string>& paths) override {
    for (const std::string& absolute : paths) {
      if (const auto path = m_paths.from_absolute(absolute); path && m_watch) {
        m_watch->note_new_file(*path);
      }
    }
  }

  void restart_watch() override {
    if (!m_watch) {
      return;
    }
    m_watch.reset();
    m_events.open();
    m_changes.clear();
    m_kinds.clear();
    for (auto& [path, folder] : m_scan.folders) {
      const Descriptor open(::open(m_paths.absolute(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      folder.is_followed = open && m_events.follow(open.get(), path);
      accept_new_owner(folder.stamp, m_paths.absolute(path), Links::keep);
    }
    for (CheckoutScan::File& file : m_scan.files) {
      file.is_followed = m_scan.folders[file.path.substr(0, file.path.rfind('/') + 1)].is_followed;
      accept_new_owner(file.stamp, m_paths.absolute(file.path), Links::keep);
    }
    for (CheckoutScan::Target& target : m_scan.targets) {
      if (target.stamp) {
        accept_new_owner(*target.stamp, target.absolute_path, Links::follow);
      }
    }
    m_watch.emplace(m_scan, m_paths, m_events);
  }

 private:
  // A new owner changes only this time. Any other difference is still found later.
  static void accept_new_owner(FileStamp& stamp, const std::string& path, Links links) {
    stamp.changed_ns = settled_stamp_at(AT_FDCWD, path, links).value_or(stamp).changed_ns;
  }

  void add(const std::vector<PathChange>& fresh) {
    for (const PathChange& change : fresh) {
      m_changes.push_back(m_paths.from_root(change.path));
      m_kinds.emplace(m_changes.back(), change.kind);
    }
  }

  CheckoutPaths m_paths;
  FolderEvents m_events;
  CheckoutScan m_scan;
  std::shared_ptr<const Snapshot> m_snapshot;
  std::vector<std::string> m_changes;
  std::map<std::string, PathChange::Kind> m_kinds;
  std::optional<ChangeWatch> m_watch;
};

}  // namespace

Result<std::unique_ptr<Checkout>> Checkout::read(const CheckoutOptions& options) {
  auto paths = CheckoutPaths::open(options);
  if (!paths) {
    return fail(paths.error());
  }
  auto checkout = std::make_unique<WatchedCheckout>(options, std::move(*paths));
  if (!checkout->holds_project()) {
    return fail(ErrorKind::not_found, "git ignores all of the project's files");
  }
  return checkout;
}

}  // namespace proctor
