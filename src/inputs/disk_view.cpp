#include "inputs/disk_view.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/file_replace.hpp"
#include "base/text.hpp"
#include "evidence/observed_path.hpp"
#include "inputs/checkout_paths.hpp"
#include "inputs/output_tree.hpp"

namespace proctor {
namespace {

FileDigest digest_of_link(const std::string& text) {
  return digest_of_text("link " + text);
}

// Other files in __pycache__, such as Numba's, count.
bool is_python_cache_path(const std::string& path) {
  const auto names = split(path, '/');
  for (size_t index = 0; index < names.size(); ++index) {
    const bool holds_other_file =
        names[index] == "__pycache__" && index + 1 < names.size() && !contains(names.back(), ".pyc");
    if (is_python_cache_folder(names[index]) && !holds_other_file) {
      return true;
    }
  }
  return false;
}

PathState state_of_folder(uint32_t mode = S_IRWXU) {
  return {PathState::Kind::folder, with_permissions({}, mode)};
}

PathState state_of_kept(const KeptEntry& entry) {
  if (S_ISDIR(entry.mode)) {
    return state_of_folder(entry.mode);
  }
  if (S_ISLNK(entry.mode)) {
    return {PathState::Kind::link, digest_of_link(entry.content)};
  }
  return {PathState::Kind::file, with_permissions(digest_from_hex(entry.content), entry.mode)};
}

}  // namespace

class DiskViews::View final : public CheckoutView {
 public:
  View(DiskViews& disk, std::vector<FutureOutputs> future) : m_disk(disk), m_future(std::move(future)) {}

  PathState state(const std::string& path) override {
    if (const auto known = m_states.find(path); known != m_states.end()) {
      return known->second;
    }
    const PathState found = look_at(path, Depth::content);
    m_states.emplace(path, found);
    return found;
  }

  PathState::Kind kind(const std::string& path) override {
    const auto known = m_states.find(path);
    return known != m_states.end() ? known->second.kind : look_at(path, Depth::kind).kind;
  }

  std::optional<std::vector<std::string>> names(const std::string& folder) override {
    auto known = m_names.find(folder);
    if (known == m_names.end()) {
      known = m_names.emplace(folder, list(folder)).first;
    }
    return known->second;
  }

  bool is_exempt(const std::string& path) override {
    const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
    const auto holds = [&](const std::string& own) { return is_within(path, own); };
    return name == ".git" || ((name.starts_with(k_draft_prefix) || is_python_cache_path(path) ||
                               std::ranges::any_of(m_disk.m_own_paths, holds)) &&
                              !is_source(path));
  }

 private:
  using Kind = PathState::Kind;
  enum class Depth { kind, content };

  bool is_source(const std::string& path) const {
    return m_disk.m_checkout.snapshot()->find(path) != nullptr;
  }

  // Putting outputs back leaves the files alone that git tracks.
  const FutureOutputs* maker_of(const std::string& path) const {
    const auto holds = [&](const std::string& output) { return is_within(path, output); };
    const auto last = std::find_if(m_future.rbegin(), m_future.rend(), [&](const FutureOutputs& step) {
      return std::ranges::any_of(step.outputs, holds);
    });
    return last == m_future.rend() || is_source(path) ? nullptr : &*last;
  }

  // The names in the folder that are future outputs, or lead to some.
  std::vector<std::string> future_names(const std::string& folder) const {
    const std::string start = path_in_folder(folder, "");
    std::vector<std::string> names;
    for (const FutureOutputs& step : m_future) {
      for (const std::string& output : step.outputs) {
        if (output.starts_with(start)) {
          names.push_back(output.substr(start.size(), output.find('/', start.size()) - start.size()));
        }
      }
    }
    return names;
  }

  PathState look_at(const std::string& path, Depth depth) {
    if (is_root_or_above(path)) {
      return state_of_folder();
    }
    const Kind holder = state(parent_path(path)).kind;
    if (holder == Kind::link || holder == Kind::behind_link) {
      return {Kind::behind_link};
    }
    if (const FutureOutputs* step = maker_of(path)) {
      if (!step->manifest) {
        return {Kind::awaited};
      }
      const auto kept = step->manifest->entries.find(path);
      return kept == step->manifest->entries.end() ? PathState{} : state_of_kept(kept->second);
    }
    if (holder != Kind::folder && holder != Kind::awaited) {
      return {holder == Kind::unreadable ? Kind::unreadable : Kind::absent};
    }
    const PathState found = look_on_disk(path, depth);
    return found.kind == Kind::absent && !future_names(path).empty() ? state_of_folder() : found;
  }

  PathState look_on_disk(const std::string& path, Depth depth) {
    const auto stamp = stamp_of(m_disk.absolute(path));
    if (!stamp) {
      return {errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ? Kind::absent : Kind::unreadable};
    }
    const bool is_link = S_ISLNK(stamp->mode);
    if (!is_link && !S_ISREG(stamp->mode)) {
      return S_ISDIR(stamp->mode) ? state_of_folder(stamp->mode)
                                  : PathState{Kind::special, {}, stamp->changed_ns};
    }
    const Kind found = is_link ? Kind::link : Kind::file;
    if (depth == Depth::kind) {
      return {found};
    }
    const auto digest = is_link ? m_disk.link_digest(path, *stamp) : m_disk.file_digest(path, *stamp);
    return {digest ? found : Kind::unreadable, digest.value_or(FileDigest{}), stamp->changed_ns};
  }

  std::optional<std::vector<std::string>> list(const std::string& folder) {
    if (const Kind found = state(folder).kind; found != Kind::folder) {
      return found == Kind::unreadable ? std::nullopt : std::optional(std::vector<std::string>{});
    }
    const auto entries = list_folder(m_disk.absolute(folder));
    if (!entries && errno != ENOENT && errno != ENOTDIR) {
      return std::nullopt;
    }
    std::vector<std::string> names = future_names(folder);
    for (const FolderEntry& entry : entries.value_or(FolderEntries{})) {
      names.push_back(entry.name);
    }
    if (const FutureOutputs* step = maker_of(folder); step != nullptr && step->manifest) {
      const std::string start = folder + "/";
      const auto& kept = step->manifest->entries;
      for (auto one = kept.lower_bound(start); one != kept.end() && one->first.starts_with(start); ++one) {
        if (one->first.find('/', start.size()) == std::string::npos) {
          names.push_back(one->first.substr(start.size()));
        }
      }
      std::erase_if(names, [&](const std::string& name) { return kind(start + name) == Kind::absent; });
    }
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
    return names;
  }

  DiskViews& m_disk;
  std::vector<FutureOutputs> m_future;
  std::unordered_map<std::string, PathState> m_states;
  std::map<std::string, std::optional<std::vector<std::string>>> m_names;
};

DiskViews::DiskViews(const CheckoutOptions& options, const Checkout& checkout)
    : m_checkout(checkout),
      m_place(checkout.place()),
      m_own_paths(checkout.own_paths()),
      m_outputs(options.outputs),
      m_cache(options, "observed") {}

DiskViews::~DiskViews() {
  m_cache.save();
}

std::unique_ptr<CheckoutView> DiskViews::view(std::vector<FutureOutputs> future) {
  return std::make_unique<View>(*this, std::move(future));
}

// A test may put a link or a device in the file's place at any moment, so it is read through a descriptor.
std::optional<FileDigest> DiskViews::file_digest(const std::string& path, const FileStamp& stamp) {
  if (const auto scanned = m_checkout.unchanged_digest(path, stamp)) {
    return scanned;
  }
  if (const auto known = m_digests.find(path); known != m_digests.end() && known->second.first == stamp) {
    return known->second.second;
  }
  const bool had_settled = stamp.has_settled();
  const Descriptor file(::open(absolute(path).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file || stamp_at(file.get(), "") != stamp) {
    return std::nullopt;
  }
  // An output gets a new stamp whenever it is put back, so even a huge one is read.
  const bool is_output =
      std::ranges::any_of(m_outputs, [&](const std::string& output) { return is_within(path, output); });
  const std::string name = path_of_descriptor(file.get());
  const auto content = is_output ? m_cache.of(name, stamp) : m_cache.of_unless_huge(name, stamp);
  if (!content || stamp_at(file.get(), "") != stamp) {
    return std::nullopt;
  }
  const FileDigest digest = with_permissions(*content, stamp.mode);
  if (had_settled) {
    m_digests[path] = {stamp, digest};
  }
  return digest;
}

// Nothing outside the checkout is observed, so a link that leads there counts as it does among the whole
// inputs.
std::optional<FileDigest> DiskViews::link_digest(const std::string& path, const FileStamp& stamp) const {
  std::error_code error;
  const std::string text = std::filesystem::read_symlink(absolute(path), error).string();
  if (error) {
    return std::nullopt;
  }
  const auto scanned = m_checkout.unchanged_digest(path, stamp);
  const bool leads_outside =
      scanned && !is_within(std::filesystem::weakly_canonical(absolute(path), error).string(), m_place.top);
  return leads_outside ? *scanned : digest_of_link(text);
}

}  // namespace proctor
