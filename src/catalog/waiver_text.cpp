#include "catalog/waiver_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// Upstream searches the whole line for each of these, in this order, and takes the first that it finds.
constexpr std::array<std::string_view, 4> k_upstream_markers{" XFAIL", " SKIP", " UNSTABLE", " TIMEOUT"};
// Upstream expands the file, comments included, as a Mako template.
constexpr std::array<std::string_view, 3> k_template_openings{"${", "<%", "</%"};

std::string single_spaced(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) {
      words.emplace_back(word);
    }
  }
  return std::string(trim(join(words, " ")));
}

std::string on_one_line(std::string_view reason) {
  std::string text(reason);
  std::ranges::replace_if(text, is_blank, ' ');
  // Python also ends a line at U+0085, U+2028 and U+2029. A byte order mark would be lost on reading.
  for (const std::string_view other : {"\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9", "\xEF\xBB\xBF"}) {
    text = replace_all(text, other, " ");
  }
  text = printable_line(text);
  for (const std::string_view opening : k_template_openings) {
    text = replace_all(text, opening,
                       fmt::format("{} {}", opening.substr(0, opening.size() - 1), opening.back()));
  }
  return single_spaced(text);
}

}  // namespace

std::string plain_reason(std::string_view reason) {
  std::string text = replace_all(replace_all(replace_all(reason, "#", " "), "(", "["), ")", "]");
  for (const std::string_view marker : {" XFAIL", " SKIP"}) {
    text = replace_all(text, marker, lower(marker));
  }
  text = single_spaced(text);
  return text.empty() ? "see the comment" : text;
}

Result<std::string> format_waiver(const Waiver& waiver) {
  const std::string reason = on_one_line(waiver.reason);
  if (reason.empty() || !waiver.marker) {
    return fail(ErrorKind::invalid_input, "a waiver needs a marker and a reason");
  }
  const auto fits_owner = [](char c) { return !is_blank(c) && c != '"'; };
  if (!std::ranges::all_of(waiver.owner, fits_owner) || on_one_line(waiver.owner) != waiver.owner ||
      waiver.owner.find_last_not_of("\\,;") + 1 != waiver.owner.size()) {
    return fail(ErrorKind::invalid_input,
                fmt::format("an owner is one word, such as @name, not '{}'", waiver.owner));
  }
  const std::string plain = plain_reason(reason);
  std::string extras = waiver.owner.empty() ? "" : " owner=" + waiver.owner;
  extras += waiver.expires.empty() ? "" : " expires=" + waiver.expires;
  extras += plain == reason ? "" : fmt::format(" {}{}\"", k_full_reason, reason);
  const std::string line = fmt::format("{} {} ({}){}{}", escape_name(waiver.name()),
                                       to_string(*waiver.marker), plain, extras.empty() ? "" : " #", extras);
  const auto read = parse_waiver(line).value_or(std::nullopt);
  if (!read || read->scope != waiver.scope || read->test != waiver.test || read->marker != waiver.marker ||
      read->reason != reason || read->owner != waiver.owner || read->expires != waiver.expires ||
      printable(line) != line || contains(line, "\n")) {
    return fail(ErrorKind::invalid_input,
                fmt::format("'{}' would not be read back as this test, because of a marker, or an open quote "
                            "or bracket in its name; put the marker after its entry in the list instead",
                            line));
  }
  if (const auto problem = upstream_problem(*read); problem && problem->rejects_file) {
    return fail(ErrorKind::invalid_input,
                fmt::format("'{}': {}; if only Proctor reads the file, add that line in an editor", line,
                            problem->message));
  }
  return line;
}

std::optional<UpstreamProblem> upstream_problem(const Waiver& waiver) {
  const auto rejected = [](const std::string& why) {
    return UpstreamProblem{true, "TensorRT-LLM's parser would reject the whole file, because " + why};
  };
  const auto misread = [](const std::string& why) {
    return UpstreamProblem{false, "TensorRT-LLM's parser would misread this line, because " + why};
  };
  for (const std::string_view opening : k_template_openings) {
    if (contains(waiver.line, opening)) {
      return rejected(fmt::format("it reads '{}' as the start of a template", opening));
    }
  }
  if (waiver.line.starts_with('%') || waiver.line.ends_with('\\')) {
    return rejected("a leading '%' and a final '\\' are template syntax to it");
  }
  const std::string_view seen = trim(std::string_view(waiver.line).substr(0, waiver.line.find('#')));
  const auto* marker =
      std::ranges::find_if(k_upstream_markers, [&](std::string_view word) { return contains(seen, word); });
  if (marker == k_upstream_markers.end()) {
    const std::string why =
        contains(waiver.name(), "#") ? "it ends the name at its '#'" : "it wants a space before the marker";
    return waiver.marker ? std::optional(misread(why)) : std::nullopt;
  }
  const size_t position = seen.find(*marker);
  const std::string_view argument = trim(seen.substr(position + marker->size()));
  const bool readable = argument.empty() || (argument.starts_with('(') && contains(argument, ")"));
  if (trim(seen.substr(0, position)) != waiver.name()) {
    const std::string why = fmt::format("it takes the first '{}' for the marker", marker->substr(1));
    return readable ? misread(why) : rejected(why);
  }
  if (!readable) {
    return rejected("it ends the line at the '#' in the reason; move that text into the comment");
  }
  if (const size_t close = argument.find(')');
      close != std::string_view::npos && close + 1 < argument.size()) {
    return misread("it ends the reason at the first ')'; move the rest into the comment");
  }
  return std::nullopt;
}

}  // namespace proctor
