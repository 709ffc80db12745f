#include "waivers/spelling.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "catalog/conventions.hpp"
#include "catalog/waiver_text.hpp"
#include "plan/binary_waivers.hpp"
#include "waivers/scopes.hpp"

namespace proctor {
namespace {

class SpellingCorrector {
 public:
  SpellingCorrector(const TestIndex& index, Waiver waiver) : m_index(index), m_waiver(std::move(waiver)) {}

  std::optional<Misspelling> correct() && {
    for (const auto step : {&SpellingCorrector::capitalize_marker, &SpellingCorrector::drop_list_markers,
                            &SpellingCorrector::add_prefix}) {
      // Any text could be the name of a binary's test, so it proves nothing that the binary could hold it.
      const bool is_open = lies_in_binary(m_index, m_waiver.test) && !m_index.lists(m_waiver.test) &&
                           step != &SpellingCorrector::add_prefix;
      if (!has_quoted_name(m_waiver) && (is_open || m_index.entry_matches(m_waiver.test).empty())) {
        (this->*step)();
      }
    }
    const auto mistake = m_waiver.scope.empty() ? std::nullopt : scope_mistake(m_waiver.scope);
    if (mistake) {
      rename(mistake->meant.value_or(m_waiver.scope), m_waiver.test, mistake->message);
    }
    if (m_causes.empty()) {
      return std::nullopt;
    }
    return Misspelling{m_causes, !mistake || mistake->meant ? std::optional(m_waiver) : std::nullopt};
  }

 private:
  void rewrite(const std::string& line, const std::string& cause) {
    if (auto read = parse_waiver(line, m_waiver.where).value_or(std::nullopt)) {
      m_waiver = std::move(*read);
      m_causes.push_back(cause);
    }
  }

  void rename(const std::string& scope, const std::string& test, const std::string& cause) {
    // If only the scope changes, the test stays as it is written, which may be with escapes or quotes.
    const std::string kept = test == m_waiver.test && !scope.empty() && !m_waiver.scope.empty() ? test : "";
    const size_t replaced = m_waiver.name().size() - kept.size();
    rewrite(Waiver{scope, kept.empty() ? test : ""}.name() + m_waiver.line.substr(replaced), cause);
  }

  void capitalize_marker() {
    const std::string name = lower(m_waiver.name()) + " ";
    for (const Marker marker : k_all_markers) {
      const std::string word = lower(to_string(marker));
      for (size_t at = name.find(word, 1); !m_waiver.marker && at != std::string::npos;
           at = name.find(word, at + 1)) {
        const std::string_view rest = trim(std::string_view(name).substr(at + word.size()));
        if (is_blank(name[at - 1]) && (rest.empty() || rest.starts_with('('))) {
          rewrite(std::string(m_waiver.line).replace(at, word.size(), to_string(marker)),
                  fmt::format("a marker is in capitals, so '{}' counts as part of the name",
                              m_waiver.line.substr(at, word.size())));
        }
      }
    }
  }

  void drop_list_markers() {
    const auto entry = parse_marked_line(m_waiver.test, LineKind::yaml_entry);
    if (entry && (entry->timeout || entry->isolated)) {
      rename(m_waiver.scope, entry->name,
             fmt::format("{} belongs in the list, and here counts as part of the name",
                         entry->timeout ? "TIMEOUT" : "ISOLATION"));
    }
  }

  void add_prefix() {
    const size_t slash = m_waiver.test.find('/');
    if (!m_waiver.scope.empty() || slash == std::string::npos) {
      return;
    }
    std::string scope = m_waiver.test.substr(0, slash);
    const std::string test = m_waiver.test.substr(slash + 1);
    if (lower(scope).starts_with(k_scope_prefix)) {
      rename(scope.substr(k_scope_prefix.size()), test,
             fmt::format("'{}' is written in lower case", k_scope_prefix));
      return;
    }
    const auto mistake = scope_mistake(scope);
    const bool is_scope =
        scope_sm(mistake ? mistake->meant.value_or("") : scope) || leading_gpu_type(scope) == k_no_gpu ||
        (scope != lower(scope) && m_index.catalog().config.project.gpu_types.resolve(scope) != nullptr);
    if (is_scope ||
        (!m_index.entry_matches(test).empty() && KnownScopes(m_index.catalog()).contains(scope))) {
      rename(scope, test,
             fmt::format("without '{}' before it, '{}/' counts as part of the name", k_scope_prefix, scope));
    }
  }

  const TestIndex& m_index;
  Waiver m_waiver;
  std::vector<std::string> m_causes;
};

}  // namespace

std::optional<Misspelling> find_misspelling(const TestIndex& index, const Waiver& waiver) {
  return SpellingCorrector(index, waiver).correct();
}

}  // namespace proctor
