#include "plan/ctest_entry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

std::optional<std::string> quoted_ctest_name(const std::string& text) {
  if (!text.starts_with('\'') && !text.starts_with('"')) {
    return std::nullopt;
  }
  const auto words = split_words(text);
  return words && words->size() == 1 ? std::optional(words->front()) : std::nullopt;
}

}  // namespace

Result<CtestEntry> CtestEntry::parse(const std::string& entry) {
  if (entry.starts_with('-')) {
    return parse_options(entry);
  }
  CtestEntry parsed;
  const auto quoted = quoted_ctest_name(entry);
  parsed.m_form = !quoted && contains(entry, "*") ? Form::pattern : Form::name;
  parsed.m_entry = entry;
  parsed.m_name = quoted.value_or(entry);
  return parsed;
}

Result<CtestEntry> CtestEntry::parse_options(const std::string& entry) {
  const auto words = split_words(entry);
  if (!words) {
    return fail(words.error());
  }
  CtestEntry parsed;
  parsed.m_form = Form::options;
  parsed.m_entry = entry;
  for (size_t i = 0; i < words->size(); i += 2) {
    const std::string& option = (*words)[i];
    const bool by_label = option == "-L" || option == "-LE";
    if ((!by_label && option != "-R" && option != "-E") || i + 1 == words->size()) {
      return fail(ErrorKind::invalid_input,
                  "a CTest entry is a name, a pattern, or the options -L, -LE, -R and -E with a regular "
                  "expression each; put a name that starts with '-' in single quotes");
    }
    auto regex = CmakeRegex::compile((*words)[i + 1]);
    if (!regex) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("{} takes a regular expression, and '{}' is not one", option, (*words)[i + 1]));
    }
    Filters& filters = by_label ? parsed.m_labels : parsed.m_names;
    auto& expressions = option.ends_with('E') ? filters.excluded : filters.included;
    if (!by_label && !expressions.empty()) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("CTest would ignore the first {}; join the expressions with '|'", option));
    }
    expressions.push_back(std::move(*regex));
  }
  return parsed;
}

bool CtestEntry::Filters::admit(const std::vector<std::string>& texts) const {
  const auto matches = [&](const CmakeRegex& regex) {
    return std::ranges::any_of(texts, [&](const std::string& text) { return regex.found_in(text); });
  };
  return std::ranges::all_of(included, matches) &&
         (excluded.empty() || !std::ranges::all_of(excluded, matches));
}

bool CtestEntry::admits_name(const std::string& name) const {
  return m_form == Form::options ? m_names.admit({name})
         : is_name()             ? name == m_name
                                 : wildcard_match(m_name, name);
}

bool CtestEntry::may_select(const std::string& id) const {
  // The id of a repeated name ends in its number.
  const std::string name = quoted_ctest_name(id).value_or(id);
  return admits_name(name) || (name.ends_with(']') && admits_name(name.substr(0, name.rfind(" ["))));
}

std::vector<size_t> CtestEntry::select(const CtestSuite& suite) const {
  if (is_name()) {
    const auto tests = suite.named(m_name);
    return tests.empty() ? suite.named(m_entry) : tests;
  }
  std::vector<size_t> tests;
  for (size_t test = 0; test < suite.size(); ++test) {
    if (admits_name(suite[test].name) && m_labels.admit(suite[test].labels)) {
      tests.push_back(test);
    }
  }
  return tests;
}

std::string CtestEntry::explain_no_match(const CtestSuite& suite) const {
  std::set<std::string> known;
  for (size_t test = 0; test < suite.size(); ++test) {
    if (m_form == Form::options) {
      known.insert(suite[test].labels.begin(), suite[test].labels.end());
    } else {
      known.insert(suite.id(test));
    }
  }
  const std::vector names(known.begin(), known.end());
  if (m_form != Form::options) {
    return fmt::format("no such test: CTest has no test {} '{}'{}", is_name() ? "named" : "that matches",
                       m_name, did_you_mean(nearest_names(replace_all(m_name, "*", ""), names)));
  }
  constexpr size_t k_most_labels = 8;
  return fmt::format(
      "no such test: CTest selects none with {}; {}", m_entry,
      names.empty() ? "it has no labels" : "its labels are " + join_some(names, k_most_labels));
}

bool is_open_ctest_entry(const std::string& entry) {
  return entry.starts_with('-') || (contains(entry, "*") && !quoted_ctest_name(entry));
}

bool ctest_entry_may_hold(const std::string& entry, const std::string& id) {
  if (!is_open_ctest_entry(entry) || id == entry) {
    return false;
  }
  const auto parsed = CtestEntry::parse(entry);
  return parsed && parsed->may_select(id);
}

}  // namespace proctor
