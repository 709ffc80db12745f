#include "agent/frameworks/pytest_launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "agent/placeholders.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "process/exchange.hpp"

namespace proctor {

// The modules of the plugin, built in by CMake.
extern const std::string_view k_proctor_cases_py;
extern const std::string_view k_proctor_coverage_py;
extern const std::string_view k_proctor_cuda_py;
extern const std::string_view k_proctor_pytest_py;
extern const std::string_view k_proctor_worker_py;
extern const std::string_view k_proctor_xdist_py;

namespace {

// Each agent writes the modules once. A run that is resumed after an upgrade finds older ones in the folder.
Result<> offer_plugin(const TestRequest& request) {
  static std::set<std::string> offered;
  const std::string folder = request.exchange_folder();
  Result<> written;
  for (const auto& [name, text] : {std::pair{"cases", k_proctor_cases_py},
                                   {"coverage", k_proctor_coverage_py},
                                   {"cuda", k_proctor_cuda_py},
                                   {"pytest", k_proctor_pytest_py},
                                   {"worker", k_proctor_worker_py},
                                   {"xdist", k_proctor_xdist_py}}) {
    if (written && !offered.contains(folder)) {
      written = offer_file(fmt::format("{}/proctor_{}.py", folder, name), text, false);
    }
  }
  std::error_code ignored;  // the plugin reports a folder that it cannot use
  std::filesystem::create_directories(std::filesystem::path(request.session_folder).parent_path(), ignored);
  const OpenCreation for_the_test(!request.command.sandbox.empty());
  std::filesystem::create_directory(request.session_folder, ignored);
  return written.map([&] { offered.insert(folder); });
}

// A project's conftest may read the time limits from this file, so they are written as in a test list.
Result<> offer_list(const TestRequest& request, const std::vector<std::string>& entries, Command& command) {
  if (std::ranges::none_of(command.words,
                           [](const auto& word) { return contains(word, k_list_placeholder); })) {
    return {};
  }
  const std::string path =
      fmt::format("{}/{}.txt", request.exchange_folder(), std::filesystem::path(request.log).stem().string());
  for (std::string& word : command.words) {
    word = fill_placeholder(word, k_list_placeholder, path);
  }
  std::string text;
  for (const std::string& entry : entries) {
    const auto timeout = request.listed_timeouts.find(entry);
    text += timeout == request.listed_timeouts.end()
                ? entry + "\n"
                : fmt::format("{} TIMEOUT ({})\n", entry,
                              std::chrono::ceil<std::chrono::minutes>(timeout->second).count());
  }
  return offer_file(path, text, false);
}

// The plugin connects to a socket file, because a launcher may close the descriptors that it inherits. Some
// file systems cannot hold a socket, and there the plugin does inherit a descriptor.
Result<std::string> open_link(const TestRequest& request, std::optional<Channel>& channel,
                              Descriptor& theirs) {
  std::string path = request.exchange_folder() + "/." + random_token();
  if (auto listening = Channel::listen(path, !request.command.sandbox.empty());
      listening || request.wrapped) {
    return std::move(listening).map([&](Channel&& ours) {
      channel = std::move(ours);
      return path;
    });
  }
  return Channel::open().map([&](std::pair<Channel, Descriptor>&& ends) {
    channel = std::move(ends.first);
    theirs = std::move(ends.second);
    return std::to_string(k_plugin_fd);
  });
}

// Removes each use of the flag from the words, and returns the last value, which is the one that pytest
// takes.
std::string take_filter(std::vector<std::string>& words, const std::string& flag) {
  std::string value;
  for (auto word = words.begin(); word != words.end();) {
    if (*word == flag && word + 1 != words.end()) {
      value = word[1];
      word = words.erase(word, word + 2);
    } else if (word->starts_with(flag) && *word != flag) {
      value = word->substr((*word)[2] == '=' ? 3 : 2);
      word = words.erase(word);
    } else {
      ++word;
    }
  }
  return value;
}

// The runner's words begin with those of Python or a launcher, which have a -m or -k of their own.
std::vector<std::string> words_for_pytest(const std::vector<std::string>& words) {
  const auto names_pytest = [](const std::string& word) {
    const std::string name = std::filesystem::path(word).filename();
    return name == "pytest" || name == "py.test" || name.starts_with("pytest-3");
  };
  auto start = std::ranges::find_if(words, names_pytest);
  if (start == words.end()) {
    start = words.begin() + (words.size() > 2 && contains(words[0], "python") && words[1] == "-m" ? 2 : 0);
  }
  return {start, words.end()};
}

}  // namespace

std::vector<std::string> pytest_options(const std::vector<std::string>& runner_words,
                                        const PytestEntry& entry, const std::vector<std::string>& arguments) {
  std::vector<std::string> options = entry.options;
  std::vector<std::string> of_runner = words_for_pytest(runner_words);
  std::vector<std::string> of_run = arguments;
  for (const auto& [flag, of_entry] : {std::pair{"-k", entry.keywords}, {"-m", entry.marks}}) {
    const size_t given = of_run.size();
    std::vector<std::string> filters{take_filter(of_runner, flag), of_entry, take_filter(of_run, flag)};
    if (of_entry.empty() && given == of_run.size()) {
      continue;
    }
    std::erase(filters, "");
    options.insert(options.end(),
                   {flag, filters.size() > 1 ? "(" + join(filters, ") and (") + ")" : join(filters, "")});
  }
  options.insert(options.end(), of_run.begin(), of_run.end());
  return options;
}

Result<PytestLaunch> prepare_pytest(const TestRequest& request, const PytestScope& scope, PytestTask task) {
  constexpr std::array k_task_names{"serve", "distribute", "close"};
  Command command = request.command;
  std::optional<Channel> channel;
  Descriptor theirs;
  const auto address = offer_plugin(request)
                           .and_then([&] { return offer_list(request, scope.entries, command); })
                           .and_then([&] { return open_link(request, channel, theirs); });
  if (!address) {
    return fail(address.error());
  }
  command.env["PROCTOR_PYTEST"] = dump({{"address", *address},
                                        {"task", k_task_names.at(static_cast<size_t>(task))},
                                        {"folder", request.session_folder},
                                        {"observed", !request.observed.empty()},
                                        {"only", scope.only}});
  const auto own = command.env.find("PYTHONPATH");
  const std::string path =
      own != command.env.end() ? own->second : environment_value("PYTHONPATH").value_or("");
  command.env["PYTHONPATH"] = (path.empty() ? "" : path + ":") + request.exchange_folder();
  command.env["PYTHONUNBUFFERED"] = "1";
  const auto append = [&](const std::vector<std::string>& words) {
    command.words.insert(command.words.end(), words.begin(), words.end());
  };
  // Output is not captured, so that the log has the output of a test that crashes or hangs. What xdist's
  // workers print arrives only if it is captured.
  append({"-p", "proctor_pytest", task == PytestTask::distribute ? "--capture=fd" : "--capture=no",
          "--no-header"});
  append(pytest_options(request.command.words, scope.options, request.arguments));
  append(scope.paths);
  return PytestLaunch{std::move(command), std::move(*channel), std::move(theirs)};
}

}  // namespace proctor
