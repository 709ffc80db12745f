#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace proctor {

// Code that uses a Database directly must catch this. Store returns it as a Result.
struct DatabaseError : std::runtime_error {
  explicit DatabaseError(const std::string& message) : std::runtime_error(message) {}
  explicit DatabaseError(const Error& error) : std::runtime_error(error.message), kind(error.kind) {}

  ErrorKind kind = ErrorKind::system;
  bool lacks_space = false;  // the disk is full, or a quota is used up
};

// `symptom` says what shows the damage. The message adds what the user can do about it.
Error damaged_store(const std::string& symptom);

// Bytes that are bound as a BLOB, not as text.
struct Blob {
  std::string bytes;
};

// A prepared statement with its values bound. It is reset when this goes out of scope.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement);

  // Moves to the next row. Returns false if there is none.
  bool next();
  std::int64_t integer(int column) const;
  bool boolean(int column) const { return integer(column) != 0; }
  double real(int column) const;
  // Returns nothing for NULL.
  std::optional<Seconds> seconds(int column) const;
  std::string text(int column) const;
  bool is_null(int column) const;
  bool is_blob(int column) const;

 private:
  friend class Database;

  void bind(std::int64_t value);
  void bind(int value) { bind(std::int64_t{value}); }
  void bind(size_t value) { bind(static_cast<std::int64_t>(value)); }
  void bind(double value);
  void bind(std::string_view value);
  void bind(const Blob& value);
  template <typename T>
  void bind(const std::optional<T>& value) {
    if (value) {
      bind(*value);
    } else {
      ++m_bound;
    }
  }

  std::unique_ptr<sqlite3_stmt, void (*)(sqlite3_stmt*)> m_statement;
  int m_bound = 0;
};

class Database {
 public:
  // Opens the file for reading and writing, and creates it if it does not exist.
  explicit Database(const std::string& path);
  // Calls `read` with one consistent state of an existing database, and creates or changes no file. If
  // another process writes to the database at the wrong moment, `read` is called again.
  static void read_only(const std::string& path, const std::function<void(Database&)>& read);

  // `sql` must be a literal, because statements are cached by its address.
  template <typename... Values>
  Query query(const char* sql, const Values&... values) {
    Query prepared(prepare(sql));
    (prepared.bind(values), ...);
    return prepared;
  }
  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }
  // Returns the first column of every row.
  template <typename... Values>
  std::vector<std::int64_t> integers(const char* sql, const Values&... values) {
    std::vector<std::int64_t> column;
    for (Query row = query(sql, values...); row.next();) {
      column.push_back(row.integer(0));
    }
    return column;
  }
  void run_script(const std::string& sql);
  // These describe the last statement that wrote.
  std::int64_t last_row_id() const;
  size_t changed_rows() const;
  // Copies the write-ahead log into the file and empties it, as far as that needs no waiting for others.
  void checkpoint();
  // Returns the database's version. Throws if that is higher than `newest_known`.
  size_t version(size_t newest_known);
  // Step N takes the database from version N to N + 1. A database that is newer than the steps is refused and
  // left as it is. If any step was needed, `finish` is called with the old version, in the same transaction
  // as the steps. Another program's database is refused too: one that has tables but no version, or one that
  // has a version and for which the query `own_mark` returns no row.
  void migrate(std::span<const char* const> steps, const std::function<void(size_t)>& finish = {},
               const char* own_mark = "SELECT 1");

  // Commits all that `work` writes, or nothing if it throws. Other writers wait until it is done.
  void transaction(const auto& work) {
    run("BEGIN IMMEDIATE");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }

 private:
  Database(const std::string& name, int flags);

  sqlite3_stmt* prepare(const char* sql);
  void roll_back();
  void choose_journal(const char* path, bool outdated);

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_handle;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> m_statements;
};

}  // namespace proctor
