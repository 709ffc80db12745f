#include "server/commands/waive_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_reason = 500;
constexpr std::array<std::string_view, 4> k_waive_flags{"reason", "on", "owner", "expires"};
// A phone's keyboard replaces "--" and straight quotes.
constexpr std::array<std::string_view, 4> k_flag_dashes{"--", "—", "–", "−"};
constexpr std::array<std::string_view, 6> k_double_quotes{"\"", "“", "”", "„", "«", "»"};
constexpr std::array<std::string_view, 4> k_single_quotes{"'", "‘", "’", "‚"};
constexpr std::array<std::string_view, 1> k_code_quotes{"`"};

// Returns the length of the candidate with which the text starts, or 0.
size_t start_among(std::string_view text, std::span<const std::string_view> candidates) {
  const auto found =
      std::ranges::find_if(candidates, [&](std::string_view one) { return text.starts_with(one); });
  return found == candidates.end() ? 0 : found->size();
}

// Returns the name of the flag with which the text starts, or an empty text.
std::string flag_at(std::string_view text) {
  const size_t dashes = start_among(text, k_flag_dashes);
  std::string name = lower(text.substr(dashes, text.find_first_of(" \t=") - dashes));
  return dashes > 0 && std::ranges::count(k_waive_flags, name) > 0 ? name : "";
}

bool ends_value(std::string_view rest) {
  return rest.empty() || (is_blank(rest.front()) && !flag_at(trim(rest)).empty());
}

// `text` is trimmed, and stays so.
Result<std::string> take_value(std::string_view& text, std::string_view what) {
  using Quotes = std::span<const std::string_view>;
  Quotes quotes;
  for (const Quotes kind : {Quotes(k_double_quotes), Quotes(k_single_quotes), Quotes(k_code_quotes)}) {
    quotes = start_among(text, kind) > 0 ? kind : quotes;
  }
  const size_t start = start_among(text, quotes);
  for (size_t end = start; end <= text.size() && flag_at(text).empty(); ++end) {
    const size_t closing = start_among(text.substr(end), quotes);
    if ((quotes.empty() || closing > 0) && ends_value(text.substr(end + closing))) {
      std::string value(trim(text.substr(start, end - start)));
      text = trim(text.substr(end + closing));
      return value;
    }
  }
  if (quotes.empty()) {
    return "";
  }
  return fail(
      ErrorKind::invalid_input,
      fmt::format("{} starts with a quote, but does not end with one; put all of it in quotes, and end a "
                  "line with \\ to continue it",
                  what));
}

Result<> store_flag(WaiveCommand& command, const std::string& flag, const std::string& value) {
  if (value.empty()) {
    return fail(ErrorKind::invalid_input, fmt::format("--{} needs a value", flag));
  }
  if (flag == "on") {
    std::ranges::transform(split(value, ','), std::back_inserter(command.scopes),
                           [](std::string_view scope) { return std::string(trim(scope)); });
    std::erase(command.scopes, "");
    return {};
  }
  auto& field = flag == "reason" ? command.reason : flag == "owner" ? command.owner : command.expires;
  if (field) {
    return fail(ErrorKind::invalid_input, fmt::format("--{} is given twice", flag));
  }
  field = value;
  return {};
}

Result<WaiveCommand> read_waive_command(std::string_view text) {
  text = trim(text);
  auto test = take_value(text, "the test");
  if (!test) {
    return fail(test.error());
  }
  WaiveCommand command{*test};
  while (!text.empty()) {
    const std::string flag = flag_at(text);
    text = trim(text.substr(std::min(text.find_first_of(" \t="), text.size() - 1) + 1));
    const auto stored = take_value(text, "the value of --" + flag).and_then([&](const std::string& value) {
      return store_flag(command, flag, value);
    });
    if (!stored) {
      return fail(stored.error());
    }
  }
  return command;
}

}  // namespace

Result<WaiveCommand> parse_waive_command(std::string_view text) {
  return read_waive_command(text).and_then([](const WaiveCommand& command) -> Result<WaiveCommand> {
    if (command.test.empty() || !command.reason) {
      return fail(ErrorKind::invalid_input,
                  "waive needs a test and then a reason: /bot waive TEST --reason \"a link to the bug\"");
    }
    if (command.reason->size() > k_longest_reason) {
      return fail(
          ErrorKind::invalid_input,
          fmt::format("the reason is over the limit of {} bytes; link to the bug instead", k_longest_reason));
    }
    return command;
  });
}

Result<WaiveCommand> parse_unwaive_command(std::string_view text) {
  return read_waive_command(text).and_then([](const WaiveCommand& command) -> Result<WaiveCommand> {
    if (command.test.empty() || command.reason || command.owner || command.expires) {
      return fail(ErrorKind::invalid_input, "unwaive takes a test, and no flag but --on: /bot unwaive TEST");
    }
    return command;
  });
}

}  // namespace proctor
