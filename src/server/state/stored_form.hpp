#pragma once

// What the JSON forms of the server's stored values share. This header is slow to compile, so include it from
// source files only.

#include "base/json.hpp"
#include "evidence/gate/test_evidence.hpp"
#include "forge/events.hpp"
#include "store/database.hpp"

namespace proctor {

void fields(const auto& visit, Thread& thread) {
  visit("repository", thread.repository);
  visit("pull", thread.pull);
}

void fields(const auto& visit, TestKey& key) {
  visit("stage", key.stage);
  visit("test", key.test);
  visit("share", key.share);
  visit("shares", key.shares);
}

template <typename T>
std::optional<T> decode_fields(std::string_view text) {
  try {
    T value;
    from_json_value(Json::parse(text), value);
    return std::make_optional<T>(std::move(value));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// These two read the first column of a query.
template <typename T>
std::vector<T> decode_rows(Query row) {
  std::vector<T> values;
  while (row.next()) {
    auto value = decode_fields<T>(row.text(0));
    if (!value) {
      throw DatabaseError("it holds a damaged row");
    }
    values.push_back(std::move(*value));
  }
  return values;
}

template <typename T>
std::optional<T> decode_row(Query row) {
  auto values = decode_rows<T>(std::move(row));
  return values.empty() ? std::nullopt : std::optional(std::move(values.front()));
}

}  // namespace proctor
