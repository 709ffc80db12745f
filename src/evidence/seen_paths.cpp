#include "evidence/seen_paths.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/encoding.hpp"

namespace proctor {
namespace {

bool is_git_entry(const std::string& path) {
  return path == ".git" || path.ends_with("/.git");
}

// For a/__pycache__/m.cpython-311.pyc, this is a/m.py.
std::optional<std::string> source_of_bytecode(const std::string& path) {
  const std::string folder = parent_path(path);
  if (!path.ends_with(".pyc") || !("/" + folder).ends_with("/__pycache__")) {
    return std::nullopt;
  }
  const std::string name = path.substr(folder.size() + 1);
  const size_t tag = std::min(name.find(".cpython-"), name.find(".pypy"));
  return path_in_folder(parent_path(folder), name.substr(0, std::min(tag, name.rfind('.'))) + ".py");
}

class SeenPaths {
 public:
  SeenPaths(CheckoutView& view, const std::function<bool(const std::string&)>& counts_if_examined)
      : m_view(view), m_counts_if_examined(counts_if_examined) {}

  tl::expected<std::vector<ObservedPath>, Unobserved> of(const std::vector<const ObservedAccess*>& all) {
    for (const ObservedAccess* one : all) {
      if (!one->doubt.empty()) {
        return tl::unexpected(Unobserved{Unobserved::Cause::doubt, one->doubt});
      }
      if (one->changed_ns.size() != one->read.size() || one->names.size() != one->listed.size()) {
        return tl::unexpected(Unobserved{Unobserved::Cause::doubt, "its observation is incomplete"});
      }
      m_written.insert(one->written.begin(), one->written.end());
    }
    for (const ObservedAccess* one : all) {
      for (size_t index = 0; index < one->read.size(); ++index) {
        add_read(*one, one->read[index], one->changed_ns[index]);
      }
      std::ranges::for_each(one->missing, [&](const std::string& path) { add_missing(path); });
      for (size_t index = 0; index < one->listed.size(); ++index) {
        add_listed(one->listed[index], one->names[index]);
      }
    }
    std::ranges::for_each(m_written, [&](const std::string& path) { add_written(path); });
    if (m_change || m_doubt) {
      return tl::unexpected(m_change ? Unobserved{Unobserved::Cause::change, *m_change}
                                     : Unobserved{Unobserved::Cause::doubt, *m_doubt});
    }
    return std::vector(m_paths.begin(), m_paths.end());
  }

 private:
  using Kind = PathState::Kind;
  using Use = ObservedPath::Use;

  void note_change(const std::string& path, const std::string& how) {
    m_change = m_change.value_or(printable_line(path) + " " + how + " while the test that looked at it ran");
  }

  // Bytecode stands for its source only if that was looked at too.
  bool is_exempt(const ObservedAccess& observation, const std::string& path) {
    if (!m_view.is_exempt(path)) {
      return false;
    }
    const auto source = source_of_bytecode(path);
    return !source || std::ranges::binary_search(observation.examined, path) ||
           std::ranges::binary_search(observation.read, *source);
  }

  // What the processes have removed again must be absent the next time too.
  void add_remade(const std::string& path) {
    m_paths.insert({path, m_view.state(path).kind == Kind::absent ? Use::read : Use::cached});
  }

  void add_read(const ObservedAccess& observation, const std::string& path, std::int64_t changed_ns) {
    const bool was_opened = !std::ranges::binary_search(observation.examined, path);
    const PathState state = is_exempt(observation, path) ? PathState{} : m_view.state(path);
    if (is_git_entry(path) && was_opened && m_view.state(path).kind == Kind::file) {
      m_doubt = "it asked git, whose files lie outside this checkout";
    }
    if (is_git_entry(path) || is_exempt(observation, path)) {
      return;
    }
    // A folder's time changes with its names, which count only if it was listed.
    if (state.kind != Kind::folder && (state.kind == Kind::absent || state.changed_ns != changed_ns)) {
      // The test has replaced a file without opening it, as when it finds a cache out of date.
      if (!was_opened && m_written.contains(path) && state.kind != Kind::absent) {
        add_remade(path);
      } else {
        note_change(path, state.kind == Kind::absent ? "went away" : "changed");
      }
    } else if (state.kind == Kind::special && was_opened) {
      m_doubt = "it opened " + printable_line(path) + ", which is a pipe, a socket or a device";
    } else {
      m_paths.insert({path, was_opened || m_counts_if_examined(path) ? Use::read : Use::examined});
    }
  }

  void add_missing(const std::string& path) {
    if (m_view.is_exempt(path)) {
      return;
    }
    if (m_written.contains(path)) {
      add_remade(path);
    } else if (m_view.state(path).kind == Kind::absent) {
      m_paths.insert({path, Use::read});
    } else {
      note_change(path, "appeared");
    }
  }

  std::set<std::string> counted_paths(const std::string& folder, const std::vector<std::string>& names) {
    std::set<std::string> paths;
    for (const std::string& name : names) {
      if (std::string path = path_in_folder(folder, name);
          !m_view.is_exempt(path) && !m_written.contains(path)) {
        paths.insert(std::move(path));
      }
    }
    return paths;
  }

  void add_listed(const std::string& folder, const std::vector<std::string>& names) {
    if (m_view.is_exempt(folder) && !folder.ends_with("__pycache__")) {
      return;
    }
    const auto then = counted_paths(folder, names);
    const auto now = counted_paths(folder, m_view.names(folder).value_or(std::vector<std::string>{}));
    std::vector<std::string> differing;
    std::ranges::set_symmetric_difference(then, now, std::back_inserter(differing));
    if (!differing.empty()) {
      note_change(differing.front(), now.contains(differing.front()) ? "appeared" : "went away");
    }
    m_paths.insert({folder, Use::listed});
  }

  void add_written(const std::string& path) {
    if (m_view.is_exempt(path)) {
      return;
    }
    const Kind kind = m_view.kind(path);
    if (kind != Kind::absent && m_paths.contains({parent_path(path), Use::listed})) {
      m_paths.insert({path, Use::made});
    }
    // A folder or a link in its place would make the same write fail, or go elsewhere.
    if (!m_paths.contains({path, Use::read}) && !m_paths.contains({path, Use::cached})) {
      m_paths.insert({path, kind == Kind::absent || kind == Kind::file ? Use::replaced : Use::cached});
    }
  }

  CheckoutView& m_view;
  const std::function<bool(const std::string&)>& m_counts_if_examined;
  std::set<std::string> m_written;
  std::set<ObservedPath> m_paths;
  std::optional<std::string> m_change;
  std::optional<std::string> m_doubt;
};

}  // namespace

tl::expected<std::vector<ObservedPath>, Unobserved> seen_paths(
    const std::vector<const ObservedAccess*>& observations, CheckoutView& view,
    const std::function<bool(const std::string&)>& counts_if_examined) {
  return SeenPaths(view, counts_if_examined).of(observations);
}

}  // namespace proctor
