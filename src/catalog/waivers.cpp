#include "catalog/waivers.hpp"

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr std::string_view k_scope_prefix = "full:";

std::string comment_value(std::string_view comment, std::string_view key) {
  const std::string spaced = replace_all(comment, "\t", " ");
  for (const std::string_view word : split(spaced, ' ')) {
    if (word.starts_with(key)) {
      return std::string(word.substr(key.size()));
    }
  }
  return "";
}

}  // namespace

Waivers::Waivers(std::vector<Waiver> all) : m_all(std::move(all)) {
  for (size_t i = 0; i < m_all.size(); ++i) {
    m_by_test[m_all[i].test].push_back(i);
  }
}

std::vector<const Waiver*> Waivers::naming(const std::string& test) const {
  std::vector<const Waiver*> found;
  if (const auto indices = m_by_test.find(test); indices != m_by_test.end()) {
    for (const size_t index : indices->second) {
      found.push_back(&m_all[index]);
    }
  }
  return found;
}

std::vector<std::string> Waivers::tests_starting_with(const std::string& prefix) const {
  std::vector<std::string> tests;
  for (auto it = m_by_test.lower_bound(prefix); it != m_by_test.end() && it->first.starts_with(prefix);
       ++it) {
    tests.push_back(it->first);
  }
  return tests;
}

Waivers parse_waivers(const Source& source, Diagnostics& diagnostics) {
  std::vector<Waiver> waivers;
  size_t number = 0;
  for (const std::string_view line : lines(source.text)) {
    const Location where = source.at(++number);
    const auto parsed = parse_marked_line(line, LineKind::waiver);
    if (!parsed) {
      diagnostics.error(where, parsed.error().message);
      continue;
    }
    if (parsed->name.empty()) {
      continue;
    }
    Waiver waiver{.test = parsed->name,
                  .marker = parsed->marker,
                  .reason = parsed->reason,
                  .owner = comment_value(parsed->comment, "owner="),
                  .expires = comment_value(parsed->comment, "expires="),
                  .where = where};
    if (parsed->name.starts_with(k_scope_prefix)) {
      const size_t slash = parsed->name.find('/');
      if (slash == std::string::npos || slash == k_scope_prefix.size() || slash + 1 == parsed->name.size()) {
        diagnostics.error(where,
                          "a scoped waiver is written full:SCOPE/TEST, such as full:H100/t.py::test_a");
        continue;
      }
      waiver.scope = parsed->name.substr(k_scope_prefix.size(), slash - k_scope_prefix.size());
      waiver.test = parsed->name.substr(slash + 1);
    }
    waivers.push_back(std::move(waiver));
  }
  return Waivers(std::move(waivers));
}

}  // namespace proctor
