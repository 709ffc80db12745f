#include "inputs/test_programs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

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

class HashedPrograms final : public TestPrograms {
 public:
  explicit HashedPrograms(const CheckoutOptions& options)
      : m_options(options), m_cache(options, "programs") {}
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
    const auto key = std::pair(folder, outputs);
    if (!m_builds.contains(key)) {
      std::string text;
      m_builds.emplace(key, describe_build(folder, outputs, text).map([&] {
        return Programs{{{name, sha256(text)}}, ""};
      }));
    }
    return m_builds.at(key);
  }

  void forget_builds() override {
    m_builds.clear();
    m_on_path.clear();
  }

 private:
  using Found = std::map<std::string, FileStamp>;

  std::string name_of(const std::string& path) const {
    const std::string normal = std::filesystem::path(path).lexically_normal().string();
    return normal.starts_with(m_options.root + "/") ? normal.substr(m_options.root.size() + 1)
           : normal == m_options.root               ? "."
                                                    : normal;
  }

  static bool is_output(const std::string& name, const std::vector<std::string>& outputs) {
    return std::ranges::any_of(outputs, [&](const std::string& output) { return is_within(name, output); });
  }

  const std::optional<std::string>& on_path(const std::string& name, const Command& command) {
    const auto path = command.env.find("PATH");
    const auto [known, is_new] = m_on_path.try_emplace(name + '\0' + command.dir + '\0' +
                                                       (path == command.env.end() ? "" : path->second));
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
      if (!contains(name, "/") && on_path(name, command)) {
        candidates.insert(*on_path(name, command));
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

  Result<> describe_build(const std::string& folder, const std::vector<std::string>& outputs,
                          std::string& text) {
    const Descriptor open(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    auto entries = open ? list_folder(open.get()) : std::nullopt;
    if (!entries) {
      return errno == ENOENT
                 ? Result<>{}
                 : fail(ErrorKind::system, fmt::format("cannot read '{}': {}", folder, system_error_text()));
    }
    std::ranges::sort(*entries, {}, &FolderEntry::name);
    for (const auto& [name, is_folder] : *entries) {
      const std::string path = folder + "/" + name;
      if (name == "CMakeFiles" || name == "Testing" || name.starts_with('.') ||
          is_output(name_of(path), outputs)) {
        continue;
      }
      const FileStamp stamp = stamp_at(open.get(), name, Links::follow).value_or(FileStamp{});
      Result<> described;
      if (is_folder) {
        described = describe_build(path, outputs, text);
      } else if (S_ISREG(stamp.mode) &&
                 ((stamp.mode & S_IXUSR) != 0 || name.ends_with(".cmake") || is_named_like_library(name))) {
        described = digest_of(path, stamp).map([&](const std::string& digest) {
          text += name_of(path) + '\0' + digest + '\0';
        });
      }
      if (!described) {
        return described;
      }
    }
    return {};
  }

  CheckoutOptions m_options;
  DigestCache m_cache;
  std::map<std::string, std::string> m_digests;  // by stamp
  std::map<std::string, std::optional<std::string>> m_on_path;
  std::map<std::pair<std::string, std::vector<std::string>>, Result<Programs>> m_builds;
};

}  // namespace

std::unique_ptr<TestPrograms> make_test_programs(const CheckoutOptions& options) {
  return std::make_unique<HashedPrograms>(options);
}

}  // namespace proctor
