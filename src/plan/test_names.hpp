#pragma once

// Turns what a person types as a test into tests. Every command that takes a test goes through here.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// What is needed to read a typed path. If it is left empty, a path counts from the project's root or from a
// runner's folder.
struct PathContext {
  std::string root;                 // the project's root, absolute
  std::vector<std::string> starts;  // other absolute folders that a path may count from, likeliest first
  // Resolves the links in an absolute path. Returns nothing if there is no such file or folder.
  std::function<std::optional<std::string>(const std::string&)> real_path;
};

// An entry or a step that a typed name means, in whole or in part.
struct NamedTest {
  enum class Relation {
    exact,   // the name is the entry, however its path is spelled
    member,  // the entry matches the pattern, or lies in the named family, class, file, binary or folder
    inside,  // the name is a part that the entry could hold; only running it can confirm that
  };

  Relation relation;
  std::string entry;
  // The entry itself, or the part inside it as the entry's cases spell it.
  std::string name;
  // If set, the match holds only in the stages where this runner starts the entry.
  const Runner* runner = nullptr;
};

// True if `id` is `name`, or lies in the folder, file, class, family or binary of that name.
bool is_part_of(const std::string& id, const std::string& name);

// It points into the index, which must outlive it.
class TestResolver {
 public:
  explicit TestResolver(const TestIndex& index, PathContext paths = {});

  const TestIndex& index() const { return m_index; }

  // `typed` is an entry with or without its markers, a pattern, a case, or pytest's id of a family, class,
  // file or folder. Its path may be absolute, or count from any folder of the context. An entry's exact name
  // is never read as a pattern, except for a lone `*`. The result is sorted by relation and then by entry,
  // and is empty if nothing matches.
  std::vector<NamedTest> resolve(const std::string& typed) const;

  // Returns those of `names` that `typed` means, by the same rules. This is for names that no list needs to
  // have, such as those of waivers and of stored results. If `typed` is one of the names, it also means the
  // names within it.
  std::vector<std::string> among(const std::string& typed, const std::vector<std::string>& names) const;

  // Returns the end of a message about a name that matches nothing, such as "; did you mean 'a'?".
  std::string hint(const std::string& typed) const;

 private:
  // A file, folder, binary or node id that an entry names, with its path counted from the project's root.
  struct Target {
    std::string name;
    std::string whole_entry;  // the entry with its first path counted from the root
    const std::string* entry;
    const Runner* runner;
  };
  // Names that count from the project's root, and that one way of reading a typed path gives.
  using Reading = std::vector<std::string>;

  void add_targets(const std::string& entry, const Runner& runner);
  std::vector<Reading> readings(const std::string& typed) const;
  bool exists(const std::string& name) const;
  std::vector<NamedTest> match_pattern(const std::string& typed) const;
  std::vector<NamedTest> match_name(const std::string& name) const;
  void add_ctest_holders(const std::string& typed, std::vector<NamedTest>& found) const;
  std::optional<std::string> part_inside(const Target& target, const std::string& name) const;

  const TestIndex& m_index;
  PathContext m_paths;
  std::vector<Target> m_targets;
  std::vector<std::string> m_runner_folders;
};

// Returns the `name` of each test, without repeats.
std::vector<std::string> distinct_names(const std::vector<NamedTest>& tests);

}  // namespace proctor
