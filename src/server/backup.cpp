#include "server/backup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/file_lock.hpp"
#include "inputs/source_file.hpp"
#include "server/state/server_config.hpp"
#include "server/state/service_log.hpp"
#include "server/state/store_origin.hpp"
#include "store/database_copy.hpp"

namespace proctor {
namespace {

namespace fs = std::filesystem;

using CopyEntry = std::function<void(const fs::path& from, const fs::path& to)>;

// The copy belongs to the server's user even if root makes it.
void copy_owner_and_mode(const fs::path& from, const fs::path& to) {
  struct stat status {};
  if (::lstat(from.c_str(), &status) == 0 && ::lchown(to.c_str(), status.st_uid, status.st_gid) == 0 &&
      !S_ISLNK(status.st_mode)) {
    ::chmod(to.c_str(), status.st_mode & 0777U);
  }
}

void copy_store_file(const fs::path& from, const fs::path& to) {
  if (const auto copied = copy_database(from, to); !copied) {
    throw std::runtime_error(copied.error().message);
  }
}

// The server deletes old logs while this goes on, so something that has gone is no error.
void copy_folder(const fs::path& from, const fs::path& to, const CopyEntry& copy_entry) {
  fs::create_directory(to);
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    try {
      const fs::path copy = to / entry.path().filename();
      copy_entry(entry.path(), copy);
      copy_owner_and_mode(entry.path(), copy);
    } catch (const fs::filesystem_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) {
        throw;
      }
    }
  }
}

void copy_tree(const fs::path& from, const fs::path& to) {
  const fs::file_status status = fs::symlink_status(from);
  if (fs::is_directory(status)) {
    copy_folder(from, to, copy_tree);
  } else if (fs::is_symlink(status)) {
    fs::copy_symlink(from, to);
  } else if (fs::is_regular_file(status)) {
    fs::copy_file(from, to);
  }
}

// The database comes first, so that each log that it names is there by the time the logs are copied.
void copy_repository_store(const fs::path& from, const fs::path& to) {
  fs::create_directory(to);
  if (fs::exists(from / "store.db")) {
    copy_store_file(from / "store.db", to / "store.db");
  }
  copy_folder(from, to, [](const fs::path& entry, const fs::path& copy) {
    if (!entry.filename().string().starts_with("store.db")) {
      copy_tree(entry, copy);
    }
  });
}

// Git changes a mirror only while its folder is locked.
void copy_mirrors(const fs::path& from, const fs::path& to) {
  if (!fs::is_directory(fs::symlink_status(from))) {
    copy_tree(from, to);
    return;
  }
  const auto lock = from.extension() == ".git" ? lock_file(from, {.wait = true}) : Descriptor();
  copy_folder(from, to, copy_mirrors);
}

// The server's own store comes first, so that the results and commits that it names are in the later copies.
void copy_private_folder(const fs::path& from, const fs::path& to) {
  copy_store_file(from / "bot.db", to / "bot.db");
  Database(to / "bot.db").run(k_mark_as_copy_sql);
  copy_folder(from, to, [](const fs::path& entry, const fs::path& copy) {
    if (entry.filename() == "stores") {
      copy_folder(entry, copy, [](const fs::path& owner, const fs::path& owner_copy) {
        copy_folder(owner, owner_copy, copy_repository_store);
      });
    } else if (entry.filename() == "mirrors") {
      copy_mirrors(entry, copy);
    }
  });
  copy_owner_and_mode(from, to);
}

Result<> check_backup_folders(const fs::path& from, const fs::path& folder) {
  if (!fs::exists(from / "bot.db")) {
    return fail(ErrorKind::not_found, fmt::format("there is nothing to back up: no server has used '{}'",
                                                  from.parent_path().string()));
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(folder));
  if (std::ranges::mismatch(from, target).in1 == from.end()) {
    return fail(
        ErrorKind::invalid_input,
        fmt::format("--backup: '{}' is inside the folder that is copied; give another", folder.string()));
  }
  if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder))) {
    return fail(ErrorKind::conflict,
                fmt::format("--backup: '{}' exists already; give a new or empty folder", folder.string()));
  }
  return {};
}

Result<> write_backup(const fs::path& from, const fs::path& folder) {
  const fs::path unfinished = folder / "unfinished";
  bool has_begun = false;
  try {
    return check_backup_folders(from, folder).map([&] {
      fs::create_directories(folder);
      if (::mkdir(unfinished.c_str(), 0700) != 0) {
        throw fs::filesystem_error("cannot create a folder", unfinished, {errno, std::generic_category()});
      }
      has_begun = true;
      copy_private_folder(from, unfinished);
      if (const Descriptor disk(::open(unfinished.c_str(), O_RDONLY | O_CLOEXEC));
          ::syncfs(disk.get()) != 0) {
        throw fs::filesystem_error("cannot write to the disk", unfinished, {errno, std::generic_category()});
      }
      fs::rename(unfinished, folder / "private");
    });
  } catch (const std::runtime_error& error) {
    if (std::error_code ignored; has_begun) {
      fs::remove_all(unfinished, ignored);
    }
    const auto* of_file = dynamic_cast<const fs::filesystem_error*>(&error);
    return fail(ErrorKind::system,
                "no backup was made: " +
                    (of_file == nullptr
                         ? std::string(error.what())
                         : fmt::format("'{}': {}", of_file->path1().string(), of_file->code().message())));
  }
}

}  // namespace

ExitCode back_up_server(const std::string& config_path, const std::string& folder) {
  Diagnostics diagnostics;
  const auto source = read_source(config_path, config_path, diagnostics);
  const ServerConfig config =
      source ? parse_server_config(*source, fs::absolute(config_path).parent_path(), diagnostics)
             : ServerConfig{};
  write_all(STDERR_FILENO, diagnostics.text());
  if (diagnostics.has_errors()) {
    return ExitCode::bad_input;
  }
  const auto written = write_backup(config.private_folder(), folder);
  log_line(written ? fmt::format("'{}' is backed up in '{}'", config.state, folder)
                   : "error: " + written.error().message);
  return written ? ExitCode::ok : ExitCode::bad_input;
}

}  // namespace proctor
