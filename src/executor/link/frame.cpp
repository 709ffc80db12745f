#include "executor/link/frame.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// A frame is a block that holds its kind and a block for each field. A block starts with its length.
constexpr size_t k_length_bytes = 4;
constexpr size_t k_longest_frame = size_t{512} << 20U;

void append_length(std::string& bytes, size_t length) {
  for (size_t i = 0; i < k_length_bytes; ++i) {
    bytes += static_cast<char>((length >> (8 * i)) & 0xFFU);
  }
}

size_t length_at(std::string_view bytes) {
  size_t length = 0;
  for (size_t i = 0; i < std::min(k_length_bytes, bytes.size()); ++i) {
    length |= size_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return length;
}

std::optional<std::string_view> take_block(std::string_view& bytes) {
  const size_t length = length_at(bytes);
  if (bytes.size() < k_length_bytes + length) {
    return std::nullopt;
  }
  const std::string_view block = bytes.substr(k_length_bytes, length);
  bytes.remove_prefix(k_length_bytes + length);
  return block;
}

}  // namespace

const std::string& Frame::text(size_t index) const {
  static const std::string missing;
  return index < fields.size() ? fields[index] : missing;
}

size_t Frame::number(size_t index) const {
  return static_cast<size_t>(std::max(0LL, parse_integer(text(index)).value_or(0)));
}

void append_frame(std::string& bytes, const Frame& frame) {
  size_t length = 1;
  for (const std::string& field : frame.fields) {
    length += k_length_bytes + field.size();
  }
  append_length(bytes, length);
  bytes += static_cast<char>(frame.kind);
  for (const std::string& field : frame.fields) {
    append_length(bytes, field.size());
    bytes += field;
  }
}

Result<std::optional<Frame>> take_frame(std::string_view& bytes) {
  const auto damaged = [] { return fail(ErrorKind::unavailable, "the connection has garbled a message"); };
  if (length_at(bytes) > k_longest_frame) {
    return damaged();
  }
  auto block = take_block(bytes);
  if (!block) {
    return std::nullopt;
  }
  if (block->empty() || static_cast<FrameKind>(block->front()) > FrameKind::file_end) {
    return damaged();
  }
  Frame frame{static_cast<FrameKind>(block->front())};
  for (block->remove_prefix(1); !block->empty();) {
    const auto field = take_block(*block);
    if (!field) {
      return damaged();
    }
    frame.fields.emplace_back(*field);
  }
  return frame;
}

}  // namespace proctor
