#pragma once

// What the JSON forms of the server's stored values share. This header is slow to compile, so include it from
// source files only.

#include <unordered_map>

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

// The server reads the same rows for every poll and every status, and parsing is most of the cost. So each
// thread remembers what `decode` has made of its latest texts.
template <typename T, std::optional<T> (*decode)(std::string_view)>
std::optional<T> decode_once(std::string_view text) {
  constexpr size_t k_most_remembered_bytes = size_t{256} * 1024;
  thread_local std::unordered_map<std::string, std::optional<T>> remembered;
  thread_local size_t remembered_bytes = 0;
  std::string key(text);
  if (const auto found = remembered.find(key); found != remembered.end()) {
    return found->second;
  }
  auto value = decode(text);
  remembered_bytes += text.size();
  if (remembered_bytes > k_most_remembered_bytes) {
    remembered.clear();
    remembered_bytes = 0;
  } else {
    remembered.emplace(std::move(key), value);
  }
  return value;
}

template <typename T>
std::optional<T> parse_fields(std::string_view text) {
  try {
    T value;
    from_json_value(Json::parse(text), value);
    return std::make_optional<T>(std::move(value));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

template <typename T>
std::optional<T> decode_fields(std::string_view text) {
  return decode_once<T, parse_fields<T>>(text);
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
