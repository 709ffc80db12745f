#include "base/json.hpp"

#include <sstream>

#include "base/encoding.hpp"

namespace proctor {
namespace {

constexpr int k_max_json_depth = 64;
constexpr size_t k_max_json_values = 5'000'000;

// Finds the first error in a text without building its values. The library's parser callback could also limit
// the depth, but with a callback, an array of objects takes quadratic time to parse.
class JsonValidator final : public Json::json_sax_t {
 public:
  explicit JsonValidator(std::string_view text) : m_input(std::string(text)) {}

  std::optional<JsonError> first_error() {
    Json::sax_parse(m_input, this);
    return m_error;
  }

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool parse_error(size_t bytes_read, const std::string& /*token*/, const Json::exception& error) override {
    const bool is_syntax = dynamic_cast<const Json::parse_error*>(&error) != nullptr;
    m_error = {is_syntax ? JsonError::Kind::syntax : JsonError::Kind::number_out_of_range, bytes_read - 1};
    return false;
  }

 private:
  bool enter() {
    if (++m_depth > k_max_json_depth) {
      m_error = {JsonError::Kind::too_deep, static_cast<size_t>(m_input.tellg()) - 1};
    }
    return count();
  }

  bool count() {
    if (++m_values > k_max_json_values) {
      m_error = {JsonError::Kind::too_large};
    }
    return !m_error;
  }

  bool leave() {
    --m_depth;
    return true;
  }

  std::istringstream m_input;  // a stream, because it can tell how far the parser has read
  int m_depth = 0;
  size_t m_values = 0;
  std::optional<JsonError> m_error;
};

// Builds the values of a text. The library's own builder lets an ordered object grow one step at a time, and
// each step copies all of its values, which takes nearly half of the time for a typical message.
template <typename Document>
class JsonBuilder final : public Document::json_sax_t {
 public:
  explicit JsonBuilder(Document& root) : m_next(&root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(Json::number_integer_t value) override { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool parse_error(size_t /*offset*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  bool key(std::string& name) override {
    m_next = &(*m_open.back())[name];
    return true;
  }
  bool start_object(size_t /*size*/) override {
    m_open.push_back(&(place() = Document::object()));
    if constexpr (std::is_same_v<Document, Json>) {
      constexpr size_t k_usual_keys = 32;
      m_open.back()->template get_ref<Json::object_t&>().reserve(k_usual_keys);
    }
    return true;
  }
  bool start_array(size_t /*size*/) override {
    m_open.push_back(&(place() = Document::array()));
    return true;
  }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    m_open.pop_back();
    return true;
  }

 private:
  Document& place() {
    return !m_open.empty() && m_open.back()->is_array() ? m_open.back()->emplace_back() : *m_next;
  }
  bool add(Document value) {
    place() = std::move(value);
    return true;
  }

  std::vector<Document*> m_open;  // the arrays and objects that have not ended, outermost first
  Document* m_next;               // where the value of the latest key goes
};

}  // namespace

std::string dump(const Json& json, int indent) {
  return escape_invisible_for_json(json.dump(indent, ' ', false, Json::error_handler_t::replace));
}

template <typename Document>
tl::expected<Document, JsonError> parse_json(std::string_view text) {
  // Most texts are short messages, which are too small to pass a limit and so need only one pass.
  const auto is_bracket = [](char c) { return c == '{' || c == '['; };
  if (text.size() <= k_max_json_values && std::ranges::count_if(text, is_bracket) <= k_max_json_depth) {
    Document document;
    if (JsonBuilder<Document> builder(document); Document::sax_parse(text, &builder)) {
      return document;
    }
  }
  if (const auto error = JsonValidator(text).first_error()) {
    return tl::unexpected<JsonError>(*error);
  }
  return Document::parse(text);
}

template tl::expected<Json, JsonError> parse_json(std::string_view text);
template tl::expected<nlohmann::json, JsonError> parse_json(std::string_view text);

}  // namespace proctor
