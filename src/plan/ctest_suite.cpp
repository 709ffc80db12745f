#include "plan/ctest_suite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "catalog/waiver_text.hpp"

namespace proctor {
namespace {

bool can_be_written_bare(const std::string& name) {
  if (name.empty() || name == "*" || name.starts_with(k_scope_prefix) ||
      contains("-'\"", name.substr(0, 1))) {
    return false;
  }
  if (std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || contains("_-./", {&c, 1}); })) {
    return true;
  }
  const auto entry = parse_marked_line(name, LineKind::yaml_entry);
  return entry && entry->name == name && std::ranges::all_of(k_all_markers, [&](Marker marker) {
           return format_waiver({.test = name, .marker = marker, .reason = "any"}).has_value();
         });
}

}  // namespace

std::string ctest_case_id(const std::string& name) {
  if (can_be_written_bare(name)) {
    return name;
  }
  std::string text = replace_all(printable_line(name), "'", "'\\''");
  // TensorRT-LLM's parser of the waive file takes these for syntax even in quotes. An empty pair of quotes
  // hides them, and a shell still reads the same name.
  for (const std::string_view syntax : {" SKIP", " XFAIL", " UNSTABLE", " TIMEOUT", "${", "<%", "</%"}) {
    text = replace_all(text, syntax, fmt::format("{}''{}", syntax.substr(0, 1), syntax.substr(1)));
  }
  return "'" + text + "'";
}

CtestSuite::CtestSuite(std::vector<CtestTest> tests) : m_tests(std::move(tests)) {
  for (size_t test = 0; test < size(); ++test) {
    m_by_name[m_tests[test].name].push_back(test);
  }
  std::set<std::string> taken;
  for (size_t test = 0; test < size(); ++test) {
    CtestTest& current = m_tests[test];
    std::string id = ctest_case_id(current.name);
    for (int copy = 2; (id != current.name && m_by_name.contains(id)) || !taken.insert(id).second; ++copy) {
      id = ctest_case_id(fmt::format("{} [{}]", current.name, copy));
    }
    if (id != current.name) {
      m_by_name[id].push_back(test);
    }
    m_ids.push_back(std::move(id));
    for (const std::string& fixture : current.sets_up) {
      m_setups[fixture].push_back(test);
    }
    for (const std::string& fixture : current.cleans_up) {
      m_cleanups[fixture].push_back(test);
    }
    std::erase_if(current.depends, [&](size_t other) { return other >= size(); });
  }
}

std::vector<size_t> CtestSuite::named(const std::string& name) const {
  const auto found = m_by_name.find(name);
  return found == m_by_name.end() ? std::vector<size_t>{} : found->second;
}

std::vector<size_t> CtestSuite::required_from(const Index& by_fixture, size_t test) const {
  std::vector<size_t> found;
  for (const std::string& fixture : m_tests[test].fixtures) {
    if (const auto tests = by_fixture.find(fixture); tests != by_fixture.end() && !m_tests[test].disabled) {
      found.insert(found.end(), tests->second.begin(), tests->second.end());
    }
  }
  return found;
}

std::vector<size_t> CtestSuite::setups_of(size_t test) const {
  return required_from(m_setups, test);
}

std::vector<size_t> CtestSuite::fixture_tests_of(size_t test) const {
  std::vector<size_t> found = setups_of(test);
  std::ranges::copy(required_from(m_cleanups, test), std::back_inserter(found));
  return found;
}

std::vector<size_t> CtestSuite::with_fixtures(std::vector<size_t> tests) const {
  std::set<size_t> seen(tests.begin(), tests.end());
  for (size_t i = 0; i < tests.size(); ++i) {
    for (const size_t other : fixture_tests_of(tests[i])) {
      if (seen.insert(other).second) {
        tests.push_back(other);
      }
    }
  }
  return tests;
}

// CTest's listing has the order that fixtures imply among its dependencies already.
Result<std::vector<size_t>> CtestSuite::in_start_order(std::vector<size_t> tests) const {
  enum class State { absent, waiting, on_path };
  std::vector<State> states(size(), State::absent);
  std::ranges::for_each(tests, [&](size_t test) { states[test] = State::waiting; });
  std::ranges::sort(tests, {}, [&](size_t test) { return std::pair(-m_tests[test].cost, test); });
  std::vector<size_t> order;
  std::vector<size_t> next_dependency(size());
  for (const size_t start : tests) {
    for (std::vector path(states[start] == State::waiting ? 1 : 0, start); !path.empty();) {
      const size_t test = path.back();
      states[test] = State::on_path;
      if (next_dependency[test] == m_tests[test].depends.size()) {
        states[test] = State::absent;
        order.push_back(test);
        path.pop_back();
        continue;
      }
      const size_t other = m_tests[test].depends[next_dependency[test]++];
      if (states[other] == State::on_path) {
        return fail(ErrorKind::invalid_input,
                    fmt::format("'{}' and '{}' wait for each other; change their DEPENDS or fixtures",
                                m_tests[other].name, m_tests[test].name));
      }
      if (states[other] == State::waiting) {
        path.push_back(other);
      }
    }
  }
  return order;
}

std::vector<size_t> CtestSuite::first_tied_tests() const {
  std::vector<size_t> first(size());
  std::iota(first.begin(), first.end(), 0);
  const auto root = [&](size_t test) {
    while (first[test] != test) {
      test = first[test] = first[first[test]];
    }
    return test;
  };
  for (size_t test = 0; test < size(); ++test) {
    for (const size_t other : m_tests[test].depends) {
      const size_t ours = root(test);
      const size_t theirs = root(other);
      first[std::max(ours, theirs)] = std::min(ours, theirs);
    }
  }
  for (size_t test = 0; test < size(); ++test) {
    first[test] = root(test);
  }
  return first;
}

}  // namespace proctor
