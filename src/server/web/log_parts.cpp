#include "server/web/log_parts.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/descriptor.hpp"

namespace proctor {
namespace {

constexpr size_t k_nowhere = std::string::npos;

// A run on several clusters has a folder for each, whose name starts with that of its `resume_folder`.
bool lies_with_jobs(const std::string& path, const std::filesystem::path& resume_folder) {
  std::error_code error;
  const auto parent = std::filesystem::canonical(resume_folder.parent_path(), error);
  return !error && resume_folder.has_filename() &&
         std::filesystem::canonical(path, error)
             .string()
             .starts_with((parent / resume_folder.filename()).string());
}

// A long line is cut at a space if it has one, so that no part of a private folder's name is left.
size_t first_break(const std::string& bytes) {
  const size_t line = bytes.find('\n');
  return line < bytes.size() - 1 ? line : bytes.find(' ');
}

void keep_first_lines(LogPart& part, size_t most) {
  std::string& bytes = part.bytes;
  size_t end = 0;
  for (size_t line = 0; line < most && end < bytes.size(); ++line) {
    end = std::min(bytes.find('\n', end), bytes.size() - 1) + 1;
  }
  bytes.resize(end);
  if (part.offset + end < part.log_size) {
    const size_t last = bytes.rfind('\n') != k_nowhere ? bytes.rfind('\n') : bytes.rfind(' ');
    bytes.resize(last == k_nowhere ? end : last + 1);
  }
}

void keep_last_lines(LogPart& part, size_t most) {
  std::string& bytes = part.bytes;
  size_t start = 0;
  if (const size_t cut = part.offset > 0 && !bytes.empty() ? first_break(bytes) : k_nowhere;
      cut < bytes.size() - 1) {
    start = cut + 1;
  }
  size_t found = 0;
  for (size_t at = bytes.size(); at > start + 1; --at) {
    if (bytes[at - 2] == '\n' && ++found == most) {
      start = at - 1;
    }
  }
  bytes.erase(0, start);
  part.offset += start;
}

}  // namespace

std::string find_log(const RunRecord& run, const std::string& log_folder, const std::string& name) {
  if (std::string kept = log_folder + "/" + name; ::access(kept.c_str(), R_OK) == 0) {
    return kept;
  }
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      for (const AttemptStarted& attempt : test.running) {
        if (attempt.log.ends_with("/" + name) && lies_with_jobs(attempt.log, run.header.resume_folder)) {
          return attempt.log;
        }
      }
    }
  }
  return "";
}

std::optional<LogPart> read_log_part(const std::string& path, const LogRange& range) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  const auto size = static_cast<size_t>(status.st_size);
  const size_t end =
      std::min(size, range.from ? std::min(*range.from, size) + range.most_bytes : range.to.value_or(size));
  const size_t start = range.from ? std::min(*range.from, size) : end - std::min(end, range.most_bytes);
  LogPart part{std::string(end - start, '\0'), start, size};
  const ssize_t got = ::pread(file.get(), part.bytes.data(), part.bytes.size(), static_cast<off_t>(start));
  part.bytes.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  if (range.from) {
    keep_first_lines(part, range.most_lines);
  } else {
    keep_last_lines(part, range.most_lines);
  }
  return part;
}

}  // namespace proctor
