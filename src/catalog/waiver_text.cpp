#include "catalog/waiver_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "catalog/quoted_name.hpp"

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

std::string scope_prefix(const std::string& scope) {
  return scope.empty() ? "" : std::string(k_scope_prefix) + scope + "/";
}

// Returns the ways to write the waiver's name, the plainest first.
std::vector<std::string> name_spellings(const Waiver& waiver) {
  const std::string quoted = scope_prefix(waiver.scope) + quote_name(waiver.test);
  // `check` takes a list's markers in a plain name for a mistake.
  const auto as_entry = parse_marked_line(waiver.test, LineKind::yaml_entry);
  if (as_entry && (as_entry->timeout || as_entry->isolated)) {
    return {quoted};
  }
  return {escape_name(waiver.name()), quoted};
}

Result<> check_owner(const std::string& owner) {
  const auto fits_owner = [](char c) { return !is_blank(c) && c != '"'; };
  if (!std::ranges::all_of(owner, fits_owner) || on_one_line(owner) != owner ||
      owner.find_last_not_of("\\,;") + 1 != owner.size()) {
    return fail(ErrorKind::invalid_input,
                fmt::format("an owner is one word, such as @name, not '{}'", owner));
  }
  return {};
}

// `shown_reason` is what stands in the line's parentheses.
std::string comment_of(const Waiver& waiver, const std::string& shown_reason) {
  std::string words = waiver.note.empty() ? "" : " " + waiver.note;
  words += waiver.owner.empty() ? "" : " owner=" + waiver.owner;
  words += waiver.expires.empty() ? "" : " expires=" + waiver.expires;
  words += shown_reason == waiver.reason ? "" : fmt::format(" {}{}\"", k_full_reason, waiver.reason);
  return words.empty() ? "" : " #" + words;
}

// Returns the waiver that the line reads as, if that is the wanted one.
std::optional<Waiver> read_back(const std::string& line, const Waiver& wanted) {
  auto read = parse_waiver(line).value_or(std::nullopt);
  const auto parts = [](const Waiver& w) {
    return std::tie(w.scope, w.test, w.marker, w.reason, w.owner, w.expires);
  };
  return read && parts(*read) == parts(wanted) && printable(line) == line && !contains(line, "\n")
             ? read
             : std::nullopt;
}

// A line's text around its marker and its reason.
struct WrittenParts {
  std::string name;    // with the space that follows it
  std::string reason;  // with its parentheses, and the space before them
  std::string rest;    // up to the comment
};

WrittenParts written_parts(const MarkedLine& line) {
  const std::string& text = line.written;
  const std::string_view marker = to_string(line.marker.value());
  size_t start = text.find(marker);
  while (parse_marked_line(text.substr(0, start + marker.size()), LineKind::waiver)
                 .value_or(MarkedLine{})
                 .marker != line.marker &&
         text.find(marker, start + 1) != std::string::npos) {
    start = text.find(marker, start + 1);
  }
  const size_t after = start + marker.size();
  const size_t end =
      line.reason.empty()
          ? after
          : text.find(')', text.find(line.reason, text.find('(', after) + 1) + line.reason.size()) + 1;
  return {text.substr(0, start), text.substr(after, end - after), text.substr(end)};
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
  Waiver wanted = waiver;
  wanted.reason = on_one_line(waiver.reason);
  if (wanted.reason.empty() || !waiver.marker) {
    return fail(ErrorKind::invalid_input, "a waiver needs a marker and a reason");
  }
  if (const auto checked = check_owner(waiver.owner); !checked) {
    return fail(checked.error());
  }
  const std::string plain = plain_reason(wanted.reason);
  std::string line;
  for (const std::string& name : name_spellings(waiver)) {
    line = fmt::format("{} {} ({}){}", name, to_string(*waiver.marker), plain, comment_of(wanted, plain));
    if (const auto read = read_back(line, wanted);
        read && !upstream_problem(*read).value_or(UpstreamProblem{}).rejects_file) {
      return line;
    }
  }
  return fail(ErrorKind::invalid_input, fmt::format("'{}' would not be read back as this waiver", line));
}

Result<std::string> rewrite_waiver(const Waiver& old, const Waiver& wanted) {
  const auto parsed = parse_marked_line(old.line, LineKind::waiver);
  if (!parsed || !parsed->marker || !wanted.marker) {
    return format_waiver(wanted);
  }
  if (const auto checked = wanted.owner == old.owner ? Result<>{} : check_owner(wanted.owner); !checked) {
    return fail(checked.error());
  }
  WrittenParts parts = written_parts(*parsed);
  Waiver next = wanted;
  std::string shown_reason = parsed->reason;
  if (wanted.reason != old.reason) {
    next.reason = on_one_line(wanted.reason);
    shown_reason = plain_reason(next.reason);
    parts.reason = " (" + shown_reason + ")";
  }
  const bool same_comment =
      next.reason == old.reason && next.owner == old.owner && next.expires == old.expires;
  const std::string line =
      fmt::format("{}{}{}{}{}{}", scope_prefix(next.scope), parts.name.substr(scope_prefix(old.scope).size()),
                  to_string(*next.marker), parts.reason, parts.rest,
                  same_comment ? old.line.substr(parsed->written.size()) : comment_of(next, shown_reason));
  // A quote in the name may pair with one in the new text. The name then needs quotes of its own.
  return read_back(line, next) ? line : format_waiver(wanted);
}

std::string format_cancellation(const std::string& scope, const std::string& test) {
  const Waiver wanted{scope, test};
  const auto names = name_spellings(wanted);
  const auto read = read_back(names.front(), wanted);
  return read && !upstream_problem(*read) ? names.front() : names.back();
}

bool has_quoted_name(const Waiver& waiver) {
  return waiver.line.starts_with(scope_prefix(waiver.scope) + "$'") &&
         !waiver.line.starts_with(waiver.name());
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
  if (trim(seen.substr(0, position)) != waiver.name() && !has_quoted_name(waiver)) {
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
