#include "inputs/test_programs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <unordered_set>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "inputs/digest_cache.hpp"

namespace proctor {
namespace {

// A word may be a whole shell script, an assignment, an option with a value, or a list of paths.
std::vector<std::string> names_in_words(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const std::string& word : words) {
    names.push_back(word);
    for (const char* separators : {"'\"", "'\" \t\n;&|()<>`=:,"}) {
      for (size_t start = 0; start < word.size();) {
        const size_t end = std::min(word.find_first_of(separators, start), word.size());
        if (end - start < word.size()) {
          names.push_back(word.substr(start, end - start));
        }
        start = end + 1;
      }
    }
  }
  std::erase_if(names, [](const std::string& name) { return name.empty() || name.starts_with('-'); });
  return names;
}

// Replaces $NAME and ${NAME} at the start of a path, as a shell in the command would.
std::string with_leading_variable(const std::string& name, const Command& command) {
  if (!name.starts_with('$')) {
    return name;
  }
  const size_t slash = std::min(name.find('/'), name.size());
  std::string variable = name.substr(1, slash - 1);
  std::erase_if(variable, [](char c) { return c == '{' || c == '}'; });
  const auto own = command.env.find(variable);
  const auto value = own != command.env.end() ? own->second : environment_value(variable.c_str());
  return value.value_or("").empty() ? name : *value + name.substr(slash);
}

bool is_named_like_library(std::string_view name) {
  return name.ends_with(".so") || contains(name.substr(name.rfind('/') + 1), ".so.");
}

// Other files are left out, because an argument may as well name a log that the test writes.
bool holds_code(const std::string& path, const FileStamp& stamp) {
  constexpr std::array k_endings{".py", ".pyz", ".sh", ".bash", ".pl", ".rb", ".js", ".jar", ".cmake"};
  if ((stamp.mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0 || is_named_like_library(path) ||
      std::ranges::any_of(k_endings, [&](const char* ending) { return path.ends_with(ending); })) {
    return true;
  }
  std::array<char, 4> start{};
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const std::string_view magic(start.data(),
                               ::read(file.get(), start.data(), start.size()) > 0 ? start.size() : 0);
  return magic.starts_with("#!") || magic == "\177ELF";
}

std::unordered_set<std::string> names_on_path(std::string_view path, const std::string& dir) {
  std::unordered_set<std::string> names;
  for (const std::string_view folder : split(path, ':')) {
    for (FolderEntry& entry :
         list_folder((std::filesystem::path(dir) / folder).string()).value_or(FolderEntries{})) {
      names.insert(std::move(entry.name));
    }
  }
  return names;
}

class HashedPrograms final : public TestPrograms {
 public:
  HashedPrograms(const CheckoutOptions& options, std::shared_ptr<const Snapshot> sources)
      : m_options(options), m_sources(std::move(sources)), m_cache(options, "programs") {}
  ~HashedPrograms() override { m_cache.save(); }

  Result<Programs> of(const Command& command, const std::vector<std::string>& outputs) override {
    Programs programs;
    // The server builds a pull request's programs in a fresh checkout, from the inputs.
    for (const auto& [path, stamp] : m_options.untrusted ? Found{} : find_programs(command)) {
      programs.stamp += stamp.text() + ";";
      if (const std::string name = name_of(path); !is_output(name, outputs)) {
        const auto digest = digest_of(path, stamp);
        if (!digest) {
          return fail(digest.error());
        }
        programs.digests[name] = *digest;
      }
    }
    return programs;
  }

  Result<Programs> of_build(const std::string& folder, const std::vector<std::string>& outputs) override {
    const std::string name = name_of(folder);
    if (m_options.untrusted || is_output(name, outputs)) {
      return Programs{};
    }
    const auto [known, is_new] = m_builds.try_emplace({folder, outputs});
    Build& build = known->second;
    if (is_new || has_changed(build)) {
      // A test may write a file that is named like a source, so the copies are looked at only once.
      build.files.clear();
      Found copies;
      const Listing listing{outputs, is_new ? source_names(name) : SourceNames{}, build.files, copies};
      build.programs = list_build(folder, listing).and_then([&] { return describe(name, build.files); });
      if (is_new) {
        build.copies = describe(name, copies);
      }
      if (build.programs && build.copies) {
        build.programs->digests[name] += build.copies->digests[name];
      } else if (build.programs) {
        build.programs = build.copies;
      }
    }
    return build.programs;
  }

  void forget_builds() override {
    m_builds.clear();
    m_on_path.clear();
  }

 private:
  using Found = std::map<std::string, FileStamp>;
  struct Build {
    Found files;
    Result<Programs> programs;
    Result<Programs> copies;
    Seconds next_look{0};
  };
  using SourceNames = std::unordered_set<std::string_view>;
  struct Listing {
    const std::vector<std::string>& outputs;
    SourceNames sources;
    Found& programs;
    Found& copies;
  };
  struct SearchPath {
    std::map<std::string, std::optional<std::string>> found;
    std::optional<std::unordered_set<std::string>> names;
  };

  std::string name_of(const std::string& path) const {
    const std::string normal = std::filesystem::path(path).lexically_normal().string();
    return normal.starts_with(m_options.root + "/") ? normal.substr(m_options.root.size() + 1)
           : normal == m_options.root               ? "."
                                                    : normal;
  }

  static bool is_output(const std::string& name, const std::vector<std::string>& outputs) {
    return std::ranges::any_of(outputs, [&](const std::string& output) { return is_within(name, output); });
  }

  // Thousands of tests give thousands of words that name no program. From some number on, it is cheaper to
  // list the folders of PATH once than to look for each word in each.
  std::optional<std::string> on_path(const std::string& name, const Command& command) {
    constexpr size_t k_most_searches = 100;
    const auto own = command.env.find("PATH");
    const std::string path = own != command.env.end() ? own->second : environment_value("PATH").value_or("");
    SearchPath& search = m_on_path[command.dir + '\0' + path];
    if (search.found.size() == k_most_searches && !search.names) {
      search.names = names_on_path(path, command.dir);
    }
    if (search.names && !search.names->contains(name)) {
      return std::nullopt;
    }
    const auto [known, is_new] = search.found.try_emplace(name);
    if (is_new) {
      known->second = find_program({{name}, command.dir, command.env});
    }
    return known->second;
  }

  // A folder that the command names is searched for the names after it, as `cd build && ./t` and
  // `env PATH=build t` require.
  Found find_programs(const Command& command) {
    constexpr size_t k_most_folders = 16;
    Found found;
    std::vector<std::string> folders{command.dir};
    for (const std::string& written : names_in_words(command.words)) {
      const std::string name = with_leading_variable(written, command);
      std::set<std::string> candidates;
      for (const std::string& folder : folders) {
        candidates.insert(name.starts_with('/') ? name : folder + "/" + name);
      }
      if (const auto program = contains(name, "/") ? std::nullopt : on_path(name, command)) {
        candidates.insert(*program);
      }
      for (const std::string& path : candidates) {
        const FileStamp stamp = stamp_of(path, Links::follow).value_or(FileStamp{});
        if (S_ISDIR(stamp.mode) && folders.size() < k_most_folders) {
          folders.push_back(path);
        } else if (S_ISREG(stamp.mode) && holds_code(path, stamp)) {
          found.emplace(path, stamp);
        }
      }
    }
    return found;
  }

  Result<std::string> digest_of(const std::string& path, const FileStamp& stamp) {
    const std::string key = fmt::format("{} {}", stamp.device, stamp.text());
    if (const auto known = m_digests.find(key); known != m_digests.end()) {
      return known->second;
    }
    const bool had_settled = stamp.has_settled();
    return m_cache.of_unless_huge(path, stamp).map([&](const FileDigest& digest) {
      std::string text = fmt::format("{:o} {}", stamp.mode & S_IRWXU, to_hex(digest));
      if (had_settled) {
        m_digests.emplace(key, text);
      }
      return text;
    });
  }

  // Between very quick tests, a large build is not looked at each time.
  static bool has_changed(Build& build) {
    constexpr size_t k_few_programs = 20;
    constexpr int k_pause_per_look = 20;
    const Seconds start = steady_now();
    if (build.files.size() > k_few_programs && start < build.next_look) {
      return false;
    }
    const bool changed = std::ranges::any_of(
        build.files, [](const auto& file) { return stamp_of(file.first, Links::follow) != file.second; });
    build.next_look = start + (steady_now() - start) * k_pause_per_look;
    return changed;
  }

  Result<Programs> describe(const std::string& build, const Found& files) {
    std::string text;
    std::string stamps;
    for (const auto& [path, stamp] : files) {
      const auto digest = digest_of(path, stamp);
      if (!digest) {
        return fail(digest.error());
      }
      text += name_of(path) + '\0' + *digest + '\0';
      stamps += stamp.text() + ";";
    }
    return Programs{{{build, sha256(text)}}, sha256(stamps)};
  }

  SourceNames source_names(const std::string& build) const {
    SourceNames names;
    for (size_t index = 0; m_sources && build != "." && index < m_sources->files.size(); ++index) {
      if (const std::string_view path = m_sources->files[index].path; !is_within(path, build)) {
        const std::string_view name = path.substr(path.rfind('/') + 1);
        names.insert(name);
        names.insert(name.ends_with(".in") ? name.substr(0, name.rfind('.')) : name);
      }
    }
    return names;
  }

  Result<> list_build(const std::string& folder, const Listing& listing) const {
    const auto entries = list_folder(folder);
    if (!entries) {
      return errno == ENOENT
                 ? Result<>{}
                 : fail(ErrorKind::system, fmt::format("cannot read '{}': {}", folder, system_error_text()));
    }
    for (const auto& [name, is_folder] : *entries) {
      const std::string path = folder + "/" + name;
      if (name == "CMakeFiles" || name == "Testing" || name.starts_with('.') ||
          is_output(name_of(path), listing.outputs)) {
        continue;
      }
      if (auto listed = is_folder ? list_build(path, listing) : Result<>{}; !listed) {
        return listed;
      }
      const FileStamp stamp = stamp_of(path, Links::follow).value_or(FileStamp{});
      if (S_ISREG(stamp.mode) &&
          ((stamp.mode & S_IXUSR) != 0 || name.ends_with(".cmake") || is_named_like_library(name))) {
        listing.programs.emplace(path, stamp);
      } else if (S_ISREG(stamp.mode) && listing.sources.contains(name)) {
        listing.copies.emplace(path, stamp);
      }
    }
    return {};
  }

  CheckoutOptions m_options;
  std::shared_ptr<const Snapshot> m_sources;
  DigestCache m_cache;
  std::map<std::string, std::string> m_digests;  // by stamp
  std::map<std::string, SearchPath> m_on_path;
  std::map<std::pair<std::string, std::vector<std::string>>, Build> m_builds;
};

}  // namespace

std::unique_ptr<TestPrograms> make_test_programs(const CheckoutOptions& options,
                                                 std::shared_ptr<const Snapshot> sources) {
  return std::make_unique<HashedPrograms>(options, std::move(sources));
}

}  // namespace proctor
