#include "store/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

namespace proctor {
namespace {

constexpr int k_busy_patience_ms = 60'000;

void release(sqlite3_stmt* statement) {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

void check(int code, sqlite3* handle) {
  if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
    throw DatabaseError(sqlite3_errmsg(handle));
  }
}

}  // namespace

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
  const auto stored_version = [&] {
    Query row = query("PRAGMA user_version");
    row.next();
    const auto version = static_cast<size_t>(row.integer(0));
    if (version > steps.size()) {
      throw DatabaseError(fmt::format(
          "it has version {}, from a newer Proctor; this one reads up to version {}", version, steps.size()));
    }
    return version;
  };
  if (stored_version() < steps.size()) {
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
