#include "store/name_table.hpp"

namespace proctor {

std::optional<NameId> find_name(Database& database, std::string_view name) {
  Query row = database.query("SELECT id FROM names WHERE name = ?", name);
  return row.next() ? std::optional(row.integer(0)) : std::nullopt;
}

NameId intern_name(Database& database, std::string_view name) {
  if (const auto known = find_name(database, name)) {
    return *known;
  }
  database.run("INSERT INTO names (name) VALUES (?)", name);
  return database.last_row_id();
}

}  // namespace proctor
