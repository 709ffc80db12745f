#include "base/secret_mask.hpp"

#include <fmt/core.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <set>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_piece_bytes = sizeof(std::uint32_t);
constexpr unsigned k_piece_hash_bits = 16;
constexpr size_t k_shortest_secret_line = 8;
constexpr size_t k_shortest_cut_secret = 8;
constexpr size_t k_shortest_inner_part = 16;
constexpr size_t k_most_pending_bytes = size_t{1} << 18U;
constexpr std::string_view k_omission = "...";

std::uint32_t piece_at(const char* text) {
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

size_t piece_hash(std::uint32_t bytes) {
  return (bytes * 2654435761U) >> (32U - k_piece_hash_bits);
}

// Escapes as Python's repr, JSON and C do. `as_bytes` also escapes what is not ASCII, as repr does for bytes.
std::string backslash_escaped(std::string_view value, char quote, bool as_bytes) {
  constexpr std::string_view k_special = "\\\n\r\t";
  constexpr std::string_view k_letters = "\\nrt";
  std::string text;
  for (const char c : value) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t at = k_special.find(c); at != std::string_view::npos || c == quote) {
      text += {'\\', c == quote ? c : k_letters[at]};
    } else if (as_bytes && (byte < 0x20 || byte >= 0x7F)) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += c;
    }
  }
  return text;
}

// JSON as Python writes it by default, with nothing but ASCII.
std::string ascii_json_escaped(std::string_view value) {
  std::string escaped = backslash_escaped(value, '"', false);
  if (std::ranges::all_of(escaped, [](char c) { return c >= ' ' && c <= '~'; })) {
    return escaped;
  }
  // This runs in the static agent, where iconv cannot load its converters.
  std::u16string units;
  if (utf8::is_valid(escaped.begin(), escaped.end())) {
    utf8::utf8to16(escaped.begin(), escaped.end(), std::back_inserter(units));
  }
  std::string text;
  for (const unsigned unit : units) {
    text += unit >= 0x20 && unit < 0x80 ? std::string(1, static_cast<char>(unit))
                                        : fmt::format("\\u{:04x}", unit);
  }
  return text;
}

std::string percent_escaped(std::string_view value, std::string_view kept) {
  std::string text;
  for (const char c : value) {
    text += is_alphanumeric(c) || kept.find(c) != std::string_view::npos
                ? std::string(1, c)
                : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return text;
}

std::vector<std::string> written_forms(std::string_view value) {
  std::vector<std::string> forms{std::string(value), ascii_json_escaped(value),
                                 percent_escaped(value, "-._~"), percent_escaped(value, "-._~/"),
                                 replace_all(percent_escaped(value, "-._~"), "%20", "+")};
  for (const char quote : {'\0', '\'', '"'}) {
    forms.push_back(backslash_escaped(value, quote, false));
    forms.push_back(backslash_escaped(value, quote, true));
  }
  // pytest and launchers put a prefix before each line of a value.
  for (const std::string_view line : lines(value)) {
    if (trim(line).size() >= k_shortest_secret_line) {
      forms.emplace_back(trim(line));
    }
  }
  return forms;
}

bool is_opaque(std::string_view form) {
  return std::ranges::any_of(form, is_digit) && std::ranges::all_of(form, [](char c) {
           return is_alphanumeric(c) || std::string_view("_-+/=.").find(c) != std::string_view::npos;
         });
}

std::string with_spans_masked(std::string_view text, const std::vector<std::pair<size_t, size_t>>& spans) {
  std::string masked;
  size_t done = 0;
  for (const auto& [begin, end] : spans) {
    masked.append(text.substr(done, begin - done)).append(k_masked);
    done = end;
  }
  return masked.append(text.substr(done));
}

// Sorts the spans, and joins those that overlap.
std::vector<std::pair<size_t, size_t>> joined_spans(std::vector<std::pair<size_t, size_t>> spans) {
  std::ranges::sort(spans);
  std::vector<std::pair<size_t, size_t>> joined;
  for (const auto& span : spans) {
    if (!joined.empty() && span.first < joined.back().second) {
      joined.back().second = std::max(joined.back().second, span.second);
    } else {
      joined.push_back(span);
    }
  }
  return joined;
}

// A text as a terminal or a page shows it, without its colour codes.
struct ShownText {
  std::string text;
  // Where each byte was in the original. One more item says where an unfinished code begins, or the original
  // ends.
  std::vector<size_t> origins;
};

ShownText without_colour_codes(std::string_view original) {
  ShownText shown;
  size_t at = 0;
  while (at < original.size()) {
    const std::string_view rest = original.substr(at);
    const size_t last = rest.starts_with("\x1b[") ? rest.find_first_not_of("0123456789;:", 2) : 0;
    if (rest == "\x1b" || last == std::string_view::npos) {
      break;
    }
    if (last > 0 && (rest[last] == 'm' || rest[last] == 'K')) {
      at += last + 1;
    } else {
      shown.text += rest.front();
      shown.origins.push_back(at++);
    }
  }
  shown.origins.push_back(at);
  return shown;
}

}  // namespace

SecretMask::SecretMask(const SecretValues& secrets) {
  std::set<std::string> known;
  std::map<std::string, int> counts;
  for (const auto& [name, value] : secrets) {
    for (const std::string& form : written_forms(trim(value))) {
      if (form.size() >= k_piece_bytes && known.insert(form).second) {
        const int count = ++counts[name];
        m_forms.push_back(
            {form, "{" + name + (count == 1 ? "" : "." + std::to_string(count)) + "}", is_opaque(form)});
      }
    }
  }
  m_has_pieces.resize(m_forms.empty() ? 0 : size_t{1} << k_piece_hash_bits);
  for (size_t form = 0; form < m_forms.size(); ++form) {
    const std::string& text = m_forms[form].text;
    for (size_t offset = 0; offset + k_piece_bytes <= text.size(); ++offset) {
      m_pieces.push_back({piece_at(&text[offset]), form, offset});
      m_has_pieces[piece_hash(m_pieces.back().bytes)] = 1;
    }
  }
  std::ranges::sort(m_pieces, {}, &Piece::bytes);
}

std::vector<SecretMask::Match> SecretMask::matches(std::string_view text) const {
  std::vector<Match> found;
  const char* const data = text.data();
  const std::uint8_t* const has_pieces = m_has_pieces.data();
  const size_t size = empty() ? 0 : text.size();
  for (size_t at = 0; at + k_piece_bytes <= size; ++at) {
    const std::uint32_t bytes = piece_at(data + at);
    if (has_pieces[piece_hash(bytes)] == 0) {
      continue;
    }
    auto piece = std::ranges::lower_bound(m_pieces, bytes, {}, &Piece::bytes);
    for (; piece != m_pieces.end() && piece->bytes == bytes; ++piece) {
      const Form& form = m_forms[piece->form];
      if (at > 0 && piece->offset > 0 && data[at - 1] == form.text[piece->offset - 1]) {
        continue;  // this match was found at an earlier position
      }
      const std::string_view rest = std::string_view(form.text).substr(piece->offset);
      const auto length =
          static_cast<size_t>(std::ranges::mismatch(rest, text.substr(at)).in1 - rest.begin());
      found.push_back({at, at + length, &form, piece->offset});
    }
  }
  return found;
}

std::vector<SecretMask::Span> SecretMask::secret_spans(std::string_view text,
                                                       const std::vector<Match>& found) {
  std::vector<Span> spans;
  for (const Match& match : found) {
    const size_t length = match.end - match.begin;
    // A dot of the omission may happen to equal the value's next character, and so be part of the match.
    const bool cut_after = contains(text.substr(match.end - 1, k_omission.size() + 1), k_omission) ||
                           (match.end == text.size() && length >= k_shortest_cut_secret);
    const bool cut_before = text.substr(0, match.begin).ends_with(k_omission) ||
                            text.substr(0, match.begin + 1).ends_with(k_omission);
    const bool is_secret = (match.offset == 0 && (match.reaches_end() || cut_after)) ||
                           (match.reaches_end() && cut_before) ||
                           (match.form->opaque && length >= k_shortest_inner_part);
    if (is_secret && !spans.empty() && match.begin < spans.back().second) {
      spans.back().second = std::max(spans.back().second, match.end);
    } else if (is_secret) {
      spans.emplace_back(match.begin, match.end);
    }
  }
  return spans;
}

std::string SecretMask::apply(std::string_view text) const {
  std::string masked = with_spans_masked(text, secret_spans(text, matches(text)));
  if (empty() || !contains(masked, "\x1b")) {
    return masked;
  }
  // A highlighter, as in pytest or grep, may put colour codes inside a value.
  const ShownText shown = without_colour_codes(masked);
  std::vector<Span> spans = secret_spans(shown.text, matches(shown.text));
  for (Span& span : spans) {
    span = {shown.origins[span.first], shown.origins[span.second - 1] + 1};
  }
  return with_spans_masked(masked, spans);
}

// A complete line is unsettled only if a value of several lines begins in it.
size_t SecretMask::unsettled_from(std::string_view text, const std::vector<Match>& found) const {
  const auto before_dots = [&](size_t at) {
    const size_t least = at - std::min(at, k_omission.size());
    while (at > least && text[at - 1] == '.') {
      --at;
    }
    return at;
  };
  const size_t end = before_dots(text.size());
  const bool in_line = !text.ends_with('\n');
  size_t from = end;
  for (const Match& match : found) {
    if (match.end >= end && (in_line || match.offset == 0)) {
      from = std::min(from, match.begin);
    }
  }
  for (size_t at = text.size() - std::min(text.size(), k_piece_bytes - 1); at < from; ++at) {
    const std::string_view last = text.substr(at);
    if (std::ranges::any_of(m_forms, [&](const Form& form) {
          return in_line ? contains(form.text, last) : form.text.starts_with(last);
        })) {
      from = at;
    }
  }
  return before_dots(from);
}

std::string SecretMask::take_settled(std::string& pending) const {
  if (empty()) {
    return std::exchange(pending, {});
  }
  const std::string_view text = pending;
  const std::vector<Match> found = matches(text);
  std::vector<Span> spans = secret_spans(text, found);
  size_t settled = unsettled_from(text, found);
  if (contains(text, "\x1b")) {
    const ShownText shown = without_colour_codes(text);
    const std::vector<Match> found_as_shown = matches(shown.text);
    settled = std::min(settled, shown.origins[unsettled_from(shown.text, found_as_shown)]);
    for (const auto& [begin, end] : secret_spans(shown.text, found_as_shown)) {
      spans.emplace_back(shown.origins[begin], shown.origins[end - 1] + 1);
    }
    spans = joined_spans(std::move(spans));
  }
  // A span stays together with the omissions around it, since they may be what makes it a secret.
  size_t count = spans.size();
  for (; count > 0; --count) {
    const auto [begin, end] = spans[count - 1];
    if (end + (text.substr(end).starts_with('.') ? k_omission.size() : 0) <= settled) {
      break;
    }
    settled =
        std::min(settled, begin - (text.substr(0, begin).ends_with(k_omission) ? k_omission.size() : 0));
  }
  if (text.size() - settled > k_most_pending_bytes) {
    settled = text.size();
    count = spans.size();
  }
  spans.resize(count);
  std::string masked = with_spans_masked(text.substr(0, settled), spans);
  pending.erase(0, settled);
  return masked;
}

std::string SecretMask::with_names(std::string_view id) const {
  std::vector<Match> whole = matches(id);
  std::erase_if(whole, [](const Match& match) { return match.offset > 0 || !match.reaches_end(); });
  std::ranges::sort(whole, [](const Match& a, const Match& b) {
    return std::pair(a.begin, b.end) < std::pair(b.begin, a.end);
  });
  std::string named;
  size_t done = 0;
  for (const Match& match : whole) {
    if (match.end > done) {
      named.append(id.substr(done, std::max(match.begin, done) - done)).append(match.form->label);
      done = match.end;
    }
  }
  return named.append(id.substr(done));
}

std::string SecretMask::with_values(std::string id) const {
  for (size_t i = 0; i < m_forms.size() && contains(id, "{"); ++i) {
    id = replace_all(id, m_forms[i].label, m_forms[i].text);
  }
  return id;
}

}  // namespace proctor
