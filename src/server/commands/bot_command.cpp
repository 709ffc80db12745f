#include "server/commands/bot_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_longest_command = 8000;

Verb verb_named(const std::string& name) {
  static const std::map<std::string, Verb> k_verbs{
      {"run", Verb::run},   {"plan", Verb::plan},   {"why", Verb::why},
      {"kill", Verb::kill}, {"skip", Verb::skip},   {"reuse-pipeline", Verb::reuse_pipeline},
      {"help", Verb::help}, {"retry", Verb::retry}, {"status", Verb::status}};
  return k_verbs.at(name);
}

std::vector<CommandSyntax> bot_syntax(BotCommand& command) {
  const Option commit =
      text_option("--commit", "SHA", "Act only if the pull request's head is this commit", command.commit);
  auto run = bot_options(command.options);
  run.push_back(commit);
  for (Option& option : run) {
    option.help =
        option.names == "--debug"        ? "Run one stage, and keep its workspace for a while"
        : option.names == "--reuse-test" ? "Reuse earlier passes (the default), or only those of RUN"
        : option.names == "--list" ? "Run a list that has no stage; --stage-list lends it a stage's hardware"
        : option.names == "--high-priority" ? "Go ahead in the queue (allow-list)"
        : option.names == "--detailed-log"  ? "Show the tests' output in the server's log too"
                                            : option.help;
  }
  auto retry = run;
  std::erase_if(retry, [](const Option& option) {
    return option.names != "--disable-fail-fast" && option.names != "--high-priority" &&
           option.names != "--commit";
  });
  return {
      {"run", "Test the latest commit against the target branch. Replaces this pull request's earlier runs",
       run},
      {"retry", "Run only what has not passed", retry},
      {"status", "Explain the commit status, and run nothing"},
      {"plan", "Show what `run` with the same flags would do", run},
      {"why", "Say where a test runs, or why it does not", {text_option("TEST", "TEST", "", command.text)}},
      {"kill", "Stop this pull request's runs"},
      {"skip",
       "Pass the latest commit untested (allow-list)",
       {text_option("--comment", "TEXT", "", command.text), commit}},
      {"reuse-pipeline",
       "Pass the latest commit on the strength of the last full run that passed (allow-list)",
       {commit}},
      {"waive",
       "Open a pull request that waives a test on the hardware where it fails",
       {text_option("TEST --reason TEXT", "", "", command.text)}},
      {"unwaive",
       "Open a pull request that removes a test's waivers",
       {text_option("TEST", "", "", command.text)}},
      {"help", "Show this text"}};
}

// Undoes what a phone's keyboard does to quotes and to "--". People also put values in backticks.
std::string plain_punctuation(std::string_view line) {
  std::string plain = replace_all(line, "\t", " ");
  for (const char* quote : {"“", "”", "„", "«", "»", "`"}) {
    plain = replace_all(plain, quote, "\"");
  }
  for (const char* quote : {"‘", "’", "‚"}) {
    plain = replace_all(plain, quote, "'");
  }
  return plain;
}

std::string plain_flag(std::string word) {
  for (const std::string_view dash : {"—", "–", "−"}) {
    if (word.starts_with(dash)) {
      word = "--" + word.substr(dash.size() + (word.substr(dash.size()).starts_with('-') ? 1 : 0));
    }
  }
  const size_t name_end = word.starts_with('-') ? std::min(word.find('='), word.size()) : 0;
  word.replace(0, name_end, lower(word.substr(0, name_end)));
  if (name_end == word.size() && word.ends_with('.')) {  // a phone adds a full stop after two spaces
    word.pop_back();
  }
  return word;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text = trim(text.substr(word.size()));
  return word;
}

std::string unquoted(std::string_view text) {
  const bool quoted = text.size() > 1 && text.front() == text.back() && contains("\"'", text.substr(0, 1));
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

bool starts_with_flag(std::string_view text, std::string_view flag) {
  return plain_flag(std::string(text.substr(0, text.find_first_of(" =")))) == flag;
}

// The value of --comment is free text, which may hold apostrophes. It ends at the end of the line or at
// --commit.
std::vector<std::string> skip_words(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    if (!starts_with_flag(text, "--comment")) {
      words.push_back(plain_flag(std::string(take_word(text))));
      continue;
    }
    text = trim(text.substr(std::min(text.find_first_of(" ="), text.size() - 1) + 1));
    std::vector<std::string> comment;
    while (!text.empty() && !starts_with_flag(text, "--commit")) {
      comment.emplace_back(take_word(text));
    }
    words.push_back("--comment=" + unquoted(join(comment, " ")));
  }
  return words;
}

// A list that is typed without quotes, as in `A, B`, is still one value.
Result<std::vector<std::string>> flag_words(std::string_view text) {
  return split_words(text).map([](const std::vector<std::string>& typed) {
    std::vector<std::string> words;
    for (const std::string& typed_word : typed) {
      const std::string word = plain_flag(typed_word);
      if (!words.empty() && !word.starts_with('-') &&
          (words.back().ends_with(',') || word.starts_with(','))) {
        words.back() += word;
      } else {
        words.push_back(word);
      }
    }
    return words;
  });
}

void check_command(BotCommand& command, Diagnostics& diagnostics) {
  if (command.verb == Verb::skip && !command.text) {
    diagnostics.error({},
                      "skip needs a reason for the record: /bot skip --comment \"only the docs changed\"");
  }
  if (command.commit) {
    command.commit = lower(*command.commit);
    if (command.commit->size() < 7 ||
        command.commit->find_first_not_of("0123456789abcdef") != std::string::npos) {
      diagnostics.error(
          {}, fmt::format("--commit takes a commit's id, of at least 7 digits, not '{}'", *command.commit));
    }
  }
  Diagnostics of_flags;  // warnings are left out here, because the plan repeats them
  check_flags(command.options.selection, of_flags);
  check_options(command.options, {.queued = true}, of_flags);
  if (of_flags.has_errors()) {
    diagnostics.append(of_flags);
  }
}

// These two take their text as it was typed, because a reason may hold backticks and quotes.
std::optional<BotCommand> parse_waiver_edit(Verb verb, std::string_view line, Diagnostics& diagnostics) {
  const size_t verb_end = line.find_first_of(" \t", lower(line).find("waive"));
  const std::string_view rest = line.substr(std::min(verb_end, line.size()));
  auto parsed = verb == Verb::waive ? parse_waive_command(rest) : parse_unwaive_command(rest);
  if (!parsed) {
    diagnostics.error({}, parsed.error().message);
    return std::nullopt;
  }
  return BotCommand{.verb = verb, .waiver = std::move(*parsed)};
}

std::string usage_of(const Option& option) {
  return option.names.starts_with('-') && !option.value.empty() ? option.names + " " + option.value
                                                                : option.names;
}

}  // namespace

std::optional<BotCommand> parse_bot_command(std::string_view line, Diagnostics& diagnostics) {
  if (line.size() > k_longest_command) {
    diagnostics.error({}, "the command is over the limit of 8,000 characters; use * patterns");
    return std::nullopt;
  }
  const std::string plain = plain_punctuation(line);
  std::string_view rest = trim(plain);
  rest = trim(rest.substr(std::min(rest.find_first_of(" :"), rest.size())));
  rest = trim(rest.substr(rest.starts_with(':') ? 1 : 0));
  std::string verb = lower(plain_flag(std::string(take_word(rest))));
  verb.resize(verb.find_last_not_of(".!") + 1);
  BotCommand command;
  if (verb.empty() || verb == "help" || verb == "-h" || verb == "--help") {
    return command;
  }
  if (verb == "waive" || verb == "unwaive") {
    return parse_waiver_edit(verb == "waive" ? Verb::waive : Verb::unwaive, line, diagnostics);
  }
  auto syntax = bot_syntax(command);
  std::vector<std::string> verbs(syntax.size());
  std::ranges::transform(syntax, verbs.begin(), &CommandSyntax::name);
  if (verb == "why" && !trim(unquoted(rest)).empty()) {  // a test's name may hold spaces, quotes and dashes
    return BotCommand{.verb = Verb::why, .text = unquoted(rest)};
  }
  auto words = verb == "skip" ? skip_words(rest) : flag_words(rest);
  if (!words || std::ranges::find(verbs, verb) == verbs.end()) {
    diagnostics.error({}, words ? fmt::format("unknown command '{}'{}", verb, suggestion(verb, verbs))
                                : words.error().message);
    return std::nullopt;
  }
  words->insert(words->begin(), verb);
  std::erase_if(syntax, [&](const CommandSyntax& other) { return other.name != verb; });
  const ParsedCommand parsed = parse_command({"/bot"}, syntax, "", *words, diagnostics);
  if (parsed.command) {
    command.verb = verb_named(syntax[*parsed.command].name);
    check_command(command, diagnostics);
  } else if (verb == "skip" && !command.text && diagnostics.has_errors()) {
    diagnostics.error({}, "write: /bot skip --comment \"the reason\"");
  }
  return diagnostics.has_errors() ? std::nullopt : std::optional(std::move(command));
}

std::optional<RunOptions> parse_run_request(const std::string& line) {
  Diagnostics ignored;
  const auto command = parse_bot_command(line, ignored);
  return command && command->verb == Verb::run ? std::optional(command->options) : std::nullopt;
}

std::string run_signature(const RunOptions& options) {
  const SelectionFlags& flags = options.selection;
  std::string signature = fmt::format("{} {} {};", options.reuse_run.value_or("-"),
                                      options.repeat.value_or(0), quote_words({options.list.value_or("")}));
  for (auto items :
       {list_items(flags.stage_list), list_items(flags.extra_stage), list_items(flags.gpu_type),
        list_items(flags.test_backend), flags.tests, list_items(flags.exclude_stage), flags.excluded_tests}) {
    std::ranges::sort(items);
    signature += quote_words(items) + ";";
  }
  for (const bool given :
       {flags.post_merge, flags.skip_test, flags.add_multi_gpu, flags.only_multi_gpu, flags.disable_multi_gpu,
        flags.disable_narrowing, flags.debug, flags.ignore_waivers, options.disable_reuse,
        options.disable_fail_fast, options.detailed_log, options.high_priority}) {
    signature += given ? '1' : '0';
  }
  return signature;
}

std::string bot_help() {
  BotCommand unused;
  const auto syntax = bot_syntax(unused);
  std::string text = "Start a line of a comment with one of these.\n\n| Command | Does |\n|---|---|\n";
  for (const CommandSyntax& command : syntax) {
    const bool has_flags = command.options.size() > 2;
    const bool has_operand = !has_flags && !command.options.empty() && command.options.front().help.empty();
    text += fmt::format("| `/bot {}{}` | {} |\n", command.name,
                        has_flags     ? " [FLAGS]"
                        : has_operand ? " " + usage_of(command.options.front())
                                      : "",
                        command.summary);
  }
  text += "\n| Flag | Does |\n|---|---|\n";
  for (const Option& option : syntax.front().options) {
    text += fmt::format("| `{}` | {} |\n", usage_of(option), replace_all(option.help, "*", "`*`"));
  }
  return text +
         "\nA flag that narrows the selection makes the run partial. Partial runs add up to a green status, "
         "and a failure in any run turns it red. `retry` takes `--disable-fail-fast`, `--high-priority` and "
         "`--commit`. `skip` and `reuse-pipeline` take `--commit`. `waive` and `unwaive` take "
         "`--on HARDWARE`, and `waive` also `--owner NAME` and `--expires DATE`.\n";
}

}  // namespace proctor
