#include "plan/pytest_entry.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/shell_words.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// The word after one of these options is its value, not a target.
constexpr std::array<std::string_view, 13> k_options_with_value{"--ignore",
                                                                "--ignore-glob",
                                                                "--deselect",
                                                                "--rootdir",
                                                                "--timeout",
                                                                "--maxfail",
                                                                "--import-mode",
                                                                "--tb",
                                                                "-p",
                                                                "-o",
                                                                "-c",
                                                                "-W",
                                                                "-n"};

// True if the `]` just before `rest` ends a node id.
bool follows_parameters(std::string_view rest) {
  if (rest.empty() || !is_blank(rest.front())) {
    return rest.empty();
  }
  rest = trim(rest);
  const std::string_view next_word(rest.begin(), std::ranges::find_if(rest, is_blank));
  const size_t name = next_word.find_first_not_of('-');
  const bool is_option = name > 0 && name < next_word.size() && is_alphanumeric(next_word[name]) &&
                         !is_digit(next_word[name]) &&
                         std::ranges::count(rest, ']') <= std::ranges::count(rest, '[');
  return is_option || contains(next_word, ".py") || !contains(rest, "]");
}

Result<std::string> normalised(const std::string& target) {
  const std::string path = target_path(target);
  std::string normal = std::filesystem::path(path).lexically_normal().string();
  while (normal.size() > 1 && normal.ends_with('/')) {
    normal.pop_back();
  }
  std::string whole = normal + target.substr(path.size());
  if (whole.starts_with('-') || target_path(whole) != normal) {
    return fail(ErrorKind::invalid_input,
                "pytest would misread the path '" + normal + "' for its leading '-' or final ':'; rename it");
  }
  return whole;
}

}  // namespace

std::string with_quoted_parameters(std::string_view entry) {
  std::string text;
  char quote = '\0';
  for (size_t i = 0; i < entry.size(); ++i) {
    const char c = entry[i];
    if (c == '[' && quote == '\0') {
      size_t close = entry.find(']', i);
      while (close != std::string_view::npos && !follows_parameters(entry.substr(close + 1))) {
        close = entry.find(']', close + 1);
      }
      const size_t length = close == std::string_view::npos ? entry.size() - i : close + 1 - i;
      text += quote_word(entry.substr(i, length));
      i += length - 1;
      continue;
    }
    if (c == '\\' && quote != '\'') {
      text += entry.substr(i++, 2);
      continue;
    }
    if (c == '"' || c == '\'') {
      quote = quote == '\0' ? c : quote == c ? '\0' : quote;
    }
    text += c;
  }
  return text;
}

std::vector<std::string> PytestEntry::option_words() const {
  std::vector<std::string> words = options;
  for (const auto& [option, value] : {std::pair{"-k", keywords}, {"-m", marks}}) {
    if (!value.empty()) {
      words.insert(words.end(), {option, value});
    }
  }
  return words;
}

Result<PytestEntry> parse_pytest_entry(const std::string& entry) {
  const auto words = split_words(with_quoted_parameters(entry));
  if (!words) {
    return fail(words.error());
  }
  PytestEntry parsed;
  for (size_t i = 0; i < words->size(); ++i) {
    const std::string& word = (*words)[i];
    const bool filter = word.starts_with("-k") || word.starts_with("-m");
    const bool takes_next = word == "-k" || word == "-m" ||
                            std::ranges::find(k_options_with_value, word) != k_options_with_value.end();
    if (takes_next && i + 1 == words->size()) {
      return fail(ErrorKind::invalid_input, word + " needs a value after it");
    }
    if (filter) {
      const std::string value = takes_next ? (*words)[++i] : word.substr(word[2] == '=' ? 3 : 2);
      (word[1] == 'k' ? parsed.keywords : parsed.marks) = value;
    } else if (word.starts_with('-')) {
      parsed.options.push_back(word);
      if (takes_next) {
        parsed.options.push_back((*words)[++i]);
      }
    } else if (auto target = normalised(word)) {
      parsed.targets.push_back(std::move(*target));
    } else {
      return fail(target.error());
    }
  }
  if (parsed.targets.empty()) {
    return fail(ErrorKind::invalid_input, "a pytest entry must name a folder, a file or a test");
  }
  if (parsed.targets == std::vector<std::string>{k_whole_pytest_suite}) {
    parsed.own_arguments.emplace();
    parsed.targets = {"."};
  } else if (std::ranges::find(parsed.options, "--pyargs") != parsed.options.end()) {
    parsed.own_arguments = std::exchange(parsed.targets, {"."});
  }
  return parsed;
}

std::string target_path(const std::string& target) {
  return target.substr(0, target.find("::"));
}

bool lies_within(std::string_view id, std::string_view target) {
  if (target == "." || id == target) {
    return true;
  }
  if (!id.starts_with(target)) {
    return false;
  }
  const std::string_view rest = id.substr(target.size());
  if (contains(target, "::")) {
    // When two cases have the same id, the second gets the suffix " #2".
    return rest.starts_with(" #") ||
           (!contains(target, "[") && (rest.starts_with("::") || rest.starts_with('[')));
  }
  return rest.starts_with("::") || rest.starts_with('/');
}

}  // namespace proctor
