#include "store/run_numbers.hpp"

#include <algorithm>

#include "store/store.hpp"

namespace proctor {

RunId last_run_number(Database& database) {
  return database.integers("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'runs'").at(0);
}

// SQLite adds a table's row to sqlite_sequence only when the table gets its first row.
void use_up_run_numbers(Database& database, RunId last) {
  database.run(
      "INSERT INTO sqlite_sequence SELECT 'runs', 0 WHERE 'runs' NOT IN (SELECT name FROM sqlite_sequence)");
  database.run("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'runs'", last);
}

RunId reserve_run_number(const std::string& folder, RunId at_least) {
  if (!Store::exists(folder)) {
    return at_least;
  }
  try {
    Database database(folder + "/store.db");
    RunId number = 0;
    database.transaction([&] {
      number = std::max(at_least, last_run_number(database) + 1);
      use_up_run_numbers(database, number);
    });
    return number;
  } catch (const DatabaseError&) {
    return at_least;
  }
}

}  // namespace proctor
