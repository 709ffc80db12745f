#include "store/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>
#include <system_error>

namespace proctor {
namespace {

constexpr int k_busy_patience_ms = 60'000;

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
    throw DamagedStore(message);
  }
  // SQLite's own words for these do not say why, as when a quota is spent.
  const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(handle) : 0;
  throw DatabaseError(cause == 0 ? message
                                 : fmt::format("{} ({})", message, std::generic_category().message(cause)));
}

// 0 for a file that is not there.
std::uintmax_t bytes_in(const char* path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  return error ? 0 : bytes;
}

}  // namespace

DamagedStore::DamagedStore(const std::string& sign)
    : DatabaseError(fmt::format("it is damaged ({}); restore it, or move it away to start afresh", sign)) {}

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

std::string Query::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(m_statement.get(), column));
  return text == nullptr
             ? ""
             : std::string(text, static_cast<size_t>(sqlite3_column_bytes(m_statement.get(), column)));
}

bool Query::is_null(int column) const {
  return sqlite3_column_type(m_statement.get(), column) == SQLITE_NULL;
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

Database::Database(const std::string& path) : m_handle(nullptr, sqlite3_close_v2) {
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  m_handle.reset(handle);
  check(code, handle);
  sqlite3_busy_timeout(handle, k_busy_patience_ms);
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

void Database::migrate(std::span<const char* const> steps) {
  const auto pragma = [&](const char* sql) {
    Query row = query(sql);
    row.next();
    return row.integer(0);
  };
  const auto stored_version = [&] {
    const auto version = static_cast<size_t>(pragma("PRAGMA user_version"));
    if (version > steps.size()) {
      throw DatabaseError(fmt::format(
          "it has version {}, from a newer Proctor; this one reads up to version {}", version, steps.size()));
    }
    return version;
  };
  const char* path = sqlite3_db_filename(m_handle.get(), "main");
  // Closing copies a log that a killed process left into the file. One that is refused must stay as it is.
  const bool has_log = bytes_in(sqlite3_filename_wal(path)) > 0;
  sqlite3_db_config(m_handle.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0, nullptr);
  const bool outdated = stored_version() < steps.size();
  // SQLite notices missing pages, but reads the missing part of a page as zeros.
  if (!has_log && bytes_in(path) % static_cast<std::uintmax_t>(pragma("PRAGMA page_size")) != 0) {
    throw DamagedStore("the file ends within a page");
  }
  sqlite3_db_config(m_handle.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  if (outdated) {
    run_script("PRAGMA journal_mode = WAL");
    transaction([&] {
      for (size_t version = stored_version(); version < steps.size(); ++version) {
        run_script(fmt::format("{}; PRAGMA user_version = {}", steps[version], version + 1));
      }
    });
  }
  // A commit then survives the death of the process, though the last few may not survive the machine's.
  run_script("PRAGMA synchronous = NORMAL");
}

void Database::roll_back() {
  sqlite3_exec(m_handle.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace proctor
