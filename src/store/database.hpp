#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace proctor {

// Thrown within store/, whose public functions return it as a Result.
struct DatabaseError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// `sign` is what shows the damage; the message adds what to do about it.
struct DamagedStore : DatabaseError {
  explicit DamagedStore(const std::string& sign);
};

// A prepared statement with its values bound. It is reset when this goes out of scope.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement);

  // Moves to the next row; false after the last.
  bool next();
  std::int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;
  bool is_null(int column) const;

 private:
  friend class Database;

  void bind(std::int64_t value);
  void bind(int value) { bind(std::int64_t{value}); }
  void bind(double value);
  void bind(std::string_view value);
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
  explicit Database(const std::string& path);

  // `sql` must be a literal: statements are cached by its address.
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
  void run_script(const std::string& sql);
  // Step N takes the database from version N to N + 1. One that is newer than the steps is refused untouched.
  void migrate(std::span<const char* const> steps);

  // All of `work` or none of it, and no other writer in between.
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
  sqlite3_stmt* prepare(const char* sql);
  void roll_back();

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> m_handle;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> m_statements;
};

}  // namespace proctor
