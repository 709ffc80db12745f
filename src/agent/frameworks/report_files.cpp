#include "agent/frameworks/report_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "agent/frameworks/test_process.hpp"
#include "base/digest.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "process/exchange.hpp"

namespace proctor {
namespace {

// These tools may examine only the program that they start, so the shell must not come after them.
bool examines_its_child(const std::string& word) {
  const std::string name = std::filesystem::path(word).filename().string();
  return name == "valgrind" || name == "compute-sanitizer" || name == "cuda-memcheck" || name == "gdb" ||
         name == "cuda-gdb" || name.starts_with("qemu-");
}

// Each rank takes the first of the files PATH.0, PATH.1 and so on that it can create. `ending` follows the
// binary's words, and finds the file's path in $file.
Command through_rank_shell(Command command, const std::string& path, const std::string& ending) {
  const std::string script = fmt::format(
      R"(n=0; until file={}.$n; (set -C; : >"$file") 2>/dev/null; do [ -e "$file" ] || exit 126; n=$((n+1)); )"
      R"(done; "$@" {}; code=$?; echo $code >"$file.exit"; exit $code)",
      quote_words({path}), ending);
  auto& words = command.words;
  words.insert(std::find_if(words.begin(), words.end() - 1, examines_its_child),
               {"/bin/sh", "-c", script, "sh"});
  return command;
}

}  // namespace

ReportFiles::ReportFiles(const TestRequest& request, bool for_each_rank)
    : m_path(fmt::format("{}/{}.report", request.exchange_folder(), random_token())),
      m_for_each_rank(for_each_rank) {
  // The agent creates the file, because a test in a sandbox may be unable to. If that fails, the test fails
  // for lack of a report.
  (void)offer_file(m_path, "", !request.command.sandbox.empty());
}

Command ReportFiles::reporting(const Command& command, const std::vector<std::string>& arguments,
                               const std::string& option) const {
  return m_for_each_rank ? with_words(through_rank_shell(command, m_path, option + "\"$file\""), arguments)
                         : with_words(with_words(command, arguments), {option + m_path});
}

Command ReportFiles::redirected(const Command& command, const std::vector<std::string>& arguments) const {
  return with_words(through_rank_shell(command, m_path, ">\"$file\""), arguments);
}

std::vector<ReportFile> ReportFiles::collect() const {
  std::string shared = collect_file(m_path);
  if (!m_for_each_rank) {
    return {{std::move(shared)}};
  }
  std::vector<ReportFile> files;
  std::error_code error;
  for (std::string path; std::filesystem::exists(path = fmt::format("{}.{}", m_path, files.size()), error);) {
    ReportFile& file = files.emplace_back(ReportFile{collect_file(path)});
    if (const auto code = parse_integer(trim(collect_file(path + ".exit")))) {
      file.status = ExitStatus{.code = static_cast<int>(*code)};
    }
  }
  return files;
}

}  // namespace proctor
