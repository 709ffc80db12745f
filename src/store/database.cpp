#include "store/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace proctor {
namespace {

constexpr int k_busy_timeout_ms = 60'000;

void release(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

void check(int code, sqlite3* handle) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
    return;
  }
  const std::string message = sqlite3_errmsg(handle);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw DatabaseError(damaged_store(message));
  }
  // For these codes, SQLite's message leaves out the cause, such as an exceeded quota.
  const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(handle) : 0;
  DatabaseError error(cause == 0 ? message
                                 : fmt::format("{} ({})", message, std::generic_category().message(cause)));
  error.lacks_space = code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT;
  throw DatabaseError(error);
}

// Returns 0 if the file does not exist.
std::uintmax_t bytes_in(const char* path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  return error ? 0 : bytes;
}

bool is_on_network(const char* path) {
  // NFS, SMB, CIFS, SMB2, Lustre, GPFS, CephFS, BeeGFS, AFS, PanFS, WekaFS, GFS2, OCFS2 and OrangeFS.
  constexpr std::array<std::uint32_t, 14> k_types{0x6969,     0x517B,     0xFF534D42, 0xFE534D42, 0x0BD00BD0,
                                                  0x47504653, 0x00C36400, 0x19830326, 0x5346414F, 0xAAD7AAEA,
                                                  0x18031977, 0x01161970, 0x7461636F, 0x20030528};
  struct statfs system {};
  return ::statfs(path, &system) == 0 &&
         std::ranges::count(k_types, static_cast<std::uint32_t>(system.f_type)) > 0;
}

// SQLite takes some options only as parameters of a URI.
std::string file_uri(const std::string& path, std::string_view parameters) {
  std::string uri = "file://";
  for (const char c : std::filesystem::absolute(path).string()) {
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  }
  return fmt::format("{}?{}", uri, parameters);
}

}  // namespace

Error damaged_store(const std::string& symptom) {
  return {ErrorKind::damaged,
          fmt::format("it is damaged ({}); restore it, or move it away to start afresh", symptom)};
}

Query::Query(sqlite3_stmt* statement) : m_statement(statement, release) {}

bool Query::next() {
  const int code = sqlite3_step(m_statement.get());
  check(code, sqlite3_db_handle(m_statement.get()));
  return code == SQLITE_ROW;
}

std::int64_t Query::integer(int column) const {
  return sqlite3_column_int64(m_statement.get(), column);
}

double Query::real(int column) const {
  return sqlite3_column_double(m_statement.get(), column);
}

std::optional<Seconds> Query::seconds(int column) const {
  return is_null(column) ? std::nullopt : std::optional(Seconds(real(column)));
}

std::string Query::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(m_statement.get(), column));
  return text == nullptr
             ? ""
             : std::string(text, static_cast<size_t>(sqlite3_column_bytes(m_statement.get(), column)));
}

bool Query::is_null(int column) const {
  return sqlite3_column_type(m_statement.get(), column) == SQLITE_NULL;
}

bool Query::is_blob(int column) const {
  return sqlite3_column_type(m_statement.get(), column) == SQLITE_BLOB;
}

void Query::bind(std::int64_t value) {
  sqlite3_bind_int64(m_statement.get(), ++m_bound, value);
}

void Query::bind(double value) {
  sqlite3_bind_double(m_statement.get(), ++m_bound, value);
}

void Query::bind(std::string_view value) {
  check(sqlite3_bind_text64(m_statement.get(), ++m_bound, value.empty() ? "" : value.data(), value.size(),
                            SQLITE_TRANSIENT,
                            SQLITE_UTF8),  // NOLINT(performance-no-int-to-ptr): SQLite's macro
        sqlite3_db_handle(m_statement.get()));
}

void Query::bind(const Blob& value) {
  check(sqlite3_bind_blob64(m_statement.get(), ++m_bound, value.bytes.data(), value.bytes.size(),
                            SQLITE_TRANSIENT),  // NOLINT(performance-no-int-to-ptr): SQLite's macro
        sqlite3_db_handle(m_statement.get()));
}

Database::Database(const std::string& path) : Database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) {}

Database::Database(const std::string& name, int flags) : m_handle(nullptr, sqlite3_close_v2) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &handle, flags, nullptr);
  m_handle.reset(handle);
  check(code, handle);
  sqlite3_busy_timeout(handle, k_busy_timeout_ms);
}

// An ordinary read-only connection would create the write-ahead log (-wal) and its index (-shm), and leave
// both behind.
void Database::read_only(const std::string& path, const std::function<void(Database&)>& read) {
  constexpr int k_most_tries = 3;
  const std::string file = std::filesystem::canonical(path).string();
  for (int tries = 1;; ++tries) {
    const auto written = std::filesystem::last_write_time(file);
    const bool has_log = bytes_in((file + "-wal").c_str()) > 0;
    const bool shares_index = has_log && std::filesystem::exists(file + "-shm");
    const bool has_journal = std::filesystem::exists(file + "-journal");
    // Only a connection that takes locks is protected from writers. The others have to check afterwards.
    const auto is_unchanged = [&] { return std::filesystem::last_write_time(file) == written; };
    try {
      const char* const parameters = shares_index  ? "readonly_shm=1"
                                     : has_log     ? "vfs=unix-none"
                                     : has_journal ? "mode=ro"
                                                   : "immutable=1";
      Database database(file_uri(file, parameters), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI);
      sqlite3_db_config(database.m_handle.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
      if (has_log && !shares_index) {
        // In this mode, SQLite keeps the log's index in memory.
        database.run_script("PRAGMA locking_mode = EXCLUSIVE");
      }
      database.run("BEGIN");
      read(database);
      if (shares_index || has_journal || is_unchanged()) {
        return;
      }
      throw DatabaseError(Error{ErrorKind::conflict, "it changed while it was being read"});
    } catch (const DatabaseError&) {
      if (tries == k_most_tries || is_unchanged()) {
        throw;
      }
    }
  }
}

sqlite3_stmt* Database::prepare(const char* sql) {
  auto found = m_statements.find(sql);
  if (found == m_statements.end()) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(m_handle.get(), sql, -1, &statement, nullptr), m_handle.get());
    found = m_statements.try_emplace(sql, statement, sqlite3_finalize).first;
  }
  return found->second.get();
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(m_handle.get(), sql.c_str(), nullptr, nullptr, nullptr), m_handle.get());
}

std::int64_t Database::last_row_id() const {
  return sqlite3_last_insert_rowid(m_handle.get());
}

size_t Database::changed_rows() const {
  return static_cast<size_t>(sqlite3_changes(m_handle.get()));
}

void Database::checkpoint() {
  sqlite3_busy_timeout(m_handle.get(), 0);
  sqlite3_wal_checkpoint_v2(m_handle.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  sqlite3_busy_timeout(m_handle.get(), k_busy_timeout_ms);
}

// A write-ahead log needs memory that all its users share, and machines that mount one folder have none.
void Database::choose_journal(const char* path, bool outdated) {
  if (is_on_network(path)) {
    // Only a process that has the log open keeps the mode from changing. It may be on another machine.
    const int code =
        sqlite3_exec(m_handle.get(), "PRAGMA journal_mode = TRUNCATE", nullptr, nullptr, nullptr);
    if (code == SQLITE_BUSY) {
      throw DatabaseError(
          Error{ErrorKind::conflict,
                "it is on a network file system, and another process is using its write-ahead log, which is "
                "not safe there; try again when that process has ended"});
    }
    check(code, m_handle.get());
  } else if (outdated) {
    run_script("PRAGMA journal_mode = WAL");
  }
}

size_t Database::version(size_t newest_known) {
  const auto stored = static_cast<size_t>(integers("PRAGMA user_version").at(0));
  if (stored > newest_known) {
    throw DatabaseError(
        Error{ErrorKind::newer_format,
              fmt::format("it has version {}, from a newer Proctor; this one reads up to version {}", stored,
                          newest_known)});
  }
  return stored;
}

void Database::migrate(std::span<const char* const> steps, const std::function<void(size_t)>& finish,
                       const char* own_mark) {
  const char* path = sqlite3_db_filename(m_handle.get(), "main");
  // If a killed process left a write-ahead log, closing would copy it into the file. That is switched off
  // during the checks, because a database that is refused must stay as it is.
  const bool has_log = bytes_in(sqlite3_filename_wal(path)) > 0;
  sqlite3_db_config(m_handle.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0, nullptr);
  const bool outdated = version(steps.size()) < steps.size();
  // SQLite notices missing pages, but reads the missing part of a page as zeros.
  if (!has_log && bytes_in(path) % static_cast<std::uintmax_t>(integers("PRAGMA page_size").at(0)) != 0) {
    throw DatabaseError(damaged_store("the file ends within a page"));
  }
  // One statement reads the tables and the version, because another process may be creating both.
  const bool has_tables_without_version =
      !integers("SELECT 1 FROM sqlite_master, pragma_user_version WHERE user_version = 0").empty();
  if (has_tables_without_version || (version(steps.size()) > 0 && integers(own_mark).empty())) {
    throw DatabaseError(Error{ErrorKind::conflict, "it is another program's database"});
  }
  sqlite3_db_config(m_handle.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  if (bytes_in(path) == 0) {
    run_script("PRAGMA auto_vacuum = INCREMENTAL");  // so that free pages can be given back
  }
  choose_journal(path, outdated);
  // Some builds of SQLite overwrite each page that they free, so that deleting would need space.
  run_script("PRAGMA secure_delete = FAST");
  if (outdated) {
    transaction([&] {
      // The version is read again, because another process may have migrated the database in the meantime.
      const size_t old_version = version(steps.size());
      for (size_t step = old_version; step < steps.size(); ++step) {
        run_script(fmt::format("{}; PRAGMA user_version = {}", steps[step], step + 1));
      }
      if (finish && old_version < steps.size()) {
        finish(old_version);
      }
    });
  }
  // With this setting, every commit survives a crash of the process. A crash of the machine may lose the last
  // few.
  run_script("PRAGMA synchronous = NORMAL");
}

void Database::roll_back() {
  sqlite3_exec(m_handle.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace proctor
