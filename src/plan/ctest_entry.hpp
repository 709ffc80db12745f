#pragma once

#include <string>
#include <vector>

#include "base/cmake_regex.hpp"
#include "base/result.hpp"
#include "catalog/config.hpp"
#include "plan/ctest_suite.hpp"

namespace proctor {

// True if entries select named tests from one suite, whose tests may constrain each other.
inline bool selects_from_suite(const RunnerKind& kind) {
  return kind.name == k_ctest_kind;
}

// A list entry of a `ctest` runner: a test's name, a pattern of names, or CTest's options -L, -LE, -R and -E.
class CtestEntry {
 public:
  static Result<CtestEntry> parse(const std::string& entry);

  bool is_name() const { return m_form == Form::name; }
  // True if the entry would select the case with this id, provided that it has suitable labels.
  bool may_select(const std::string& id) const;
  std::vector<size_t> select(const CtestSuite& suite) const;
  // The reason to report if the entry selects nothing.
  std::string explain_no_match(const CtestSuite& suite) const;

 private:
  enum class Form { name, pattern, options };
  // CTest requires every -L to match, and leaves out a test only if every -LE matches.
  struct Filters {
    std::vector<CmakeRegex> included;
    std::vector<CmakeRegex> excluded;

    bool admit(const std::vector<std::string>& texts) const;
  };

  static Result<CtestEntry> parse_options(const std::string& entry);
  bool admits_name(const std::string& name) const;

  Form m_form = Form::name;
  std::string m_entry;
  std::string m_name;  // without quotes
  Filters m_labels;
  Filters m_names;
};

// True if the entry is not a single name, so that only the build folder can say which tests it holds.
bool is_open_ctest_entry(const std::string& entry);
// True if the entry is open, and could hold a case with this id.
bool ctest_entry_may_hold(const std::string& entry, const std::string& id);

}  // namespace proctor
