#include "catalog/waivers.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/quoted_name.hpp"
#include "catalog/waiver_text.hpp"

namespace proctor {
namespace {

void read_comment(std::string_view comment, Waiver& waiver) {
  std::string rest = replace_all(comment, "\t", " ");
  std::vector<std::string> notes;
  const size_t open = rest.find(k_full_reason);
  const size_t start = open + k_full_reason.size();
  if (const size_t close = rest.rfind('"'); open != std::string::npos && close >= start) {
    const std::string full = rest.substr(start, close - start);
    rest.erase(open, close + 1 - open);
    // If someone has edited the reason in parentheses, it wins, and the full text becomes part of the note.
    if (plain_reason(full) == waiver.reason) {
      waiver.reason = full;
    } else {
      notes.push_back(full);
    }
  }
  for (const std::string_view word : split(rest, ' ')) {
    std::string* extra = word.starts_with("owner=")     ? &waiver.owner
                         : word.starts_with("expires=") ? &waiver.expires
                                                        : nullptr;
    if (extra != nullptr && extra->empty()) {
      const std::string_view value = word.substr(word.find('=') + 1);
      *extra = value.substr(0, value.find_last_not_of(",;") + 1);
    } else if (!word.empty()) {
      notes.emplace_back(word);
    }
  }
  waiver.note = join(notes, " ");
}

}  // namespace

std::string Waiver::name() const {
  return scope.empty() ? test : std::string(k_scope_prefix) + scope + "/" + test;
}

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

Result<std::optional<Waiver>> parse_waiver(std::string_view line, Location where) {
  const auto parsed = parse_marked_line(line, LineKind::waiver);
  if (!parsed) {
    return fail(parsed.error());
  }
  const std::string& name = parsed->name;
  if (name.empty()) {
    return std::nullopt;
  }
  Waiver waiver{.test = name,
                .marker = parsed->marker,
                .reason = parsed->reason,
                .where = std::move(where),
                .line = std::string(trim(line))};
  read_comment(parsed->comment, waiver);
  if (name.starts_with(k_scope_prefix)) {
    const size_t slash = name.find('/');
    if (slash == std::string::npos || slash == k_scope_prefix.size() || slash + 1 == name.size()) {
      return fail(ErrorKind::invalid_input,
                  fmt::format("a scoped waiver is written {0}SCOPE/TEST, such as {0}H100/t.py::test_a",
                              k_scope_prefix));
    }
    waiver.scope = name.substr(k_scope_prefix.size(), slash - k_scope_prefix.size());
    waiver.test = name.substr(slash + 1);
  }
  waiver.test = unquote_name(waiver.test).value_or(waiver.test);
  return waiver;
}

Waivers parse_waivers(const Source& source, Diagnostics& diagnostics) {
  std::vector<Waiver> waivers;
  size_t number = 0;
  for (const std::string_view line : lines(source.text)) {
    const Location where = source.at(++number);
    auto parsed = parse_waiver(line, where);
    if (!parsed) {
      diagnostics.error(where, parsed.error().message);
    } else if (*parsed) {
      waivers.push_back(std::move(**parsed));
    }
  }
  return Waivers(std::move(waivers));
}

}  // namespace proctor
