#include "executor/link/frame.hpp"

#include "base/files.hpp"
#include "executor/link/connection.hpp"
#include "process/process.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

TEST_CASE("a frame is taken only once all of it has arrived", "[link]") {
  const Frame frame{FrameKind::data, {"job-1", std::string("\0\n\xff", 3), ""}};
  std::string bytes;
  append_frame(bytes, frame);
  for (size_t length = 0; length < bytes.size(); ++length) {
    std::string_view part = std::string_view(bytes).substr(0, length);
    CHECK_FALSE(take_frame(part).value().has_value());
    CHECK(part.size() == length);
  }
  bytes += "next";
  std::string_view rest = bytes;
  CHECK(take_frame(rest).value() == frame);
  CHECK(rest == "next");
}

TEST_CASE("bytes that are no frame are an error", "[link]") {
  using namespace std::string_view_literals;
  for (std::string_view bytes :
       {"\0\0\0\0"sv, "\1\0\0\0\x7f"sv, "\3\0\0\0\0ab"sv, "Welcome to the cluster"sv}) {
    CHECK_FALSE(take_frame(bytes).has_value());
  }
}

TEST_CASE("a field that a frame lacks reads as empty", "[link]") {
  const Frame frame{FrameKind::follow, {"-3"}};
  CHECK(frame.number(0) == 0);
  CHECK(frame.text(1).empty());
}

struct ConnectedPair {
  Pipe forth = std::move(make_pipe().value());
  Pipe back = std::move(make_pipe().value());
  int raw = forth.write.get();
  std::optional<Connection> near{std::in_place, std::move(back.read), std::move(forth.write)};
  Connection far{std::move(forth.read), std::move(back.write)};
};

TEST_CASE("a login shell's greeting is skipped, and the end of the stream is reported", "[link]") {
  ConnectedPair pair;
  write_all(pair.raw, "Last login: yesterday");
  CHECK(pair.far.read().value().empty());
  pair.near->send({FrameKind::mark});
  pair.near->write();
  CHECK(pair.far.read().value().front() == Frame{FrameKind::mark});
  pair.near.reset();
  CHECK_FALSE(pair.far.read().has_value());
}

TEST_CASE("a long transfer holds up its own lane, and no other", "[link]") {
  ConnectedPair pair;
  pair.near->queue("job-1", [&, left = 3]() mutable {
    pair.near->send({FrameKind::data, {"chunk"}});
    return --left > 0;
  });
  pair.near->queue("job-1", Frame{FrameKind::journal, {"first"}});
  pair.near->queue("job-2", Frame{FrameKind::journal, {"second"}});
  while (pair.near->has_unwritten()) {
    pair.near->write();
  }
  std::vector<std::string> arrived;
  const auto frames = pair.far.read();
  for (const Frame& frame : frames.value()) {
    if (frame.kind != FrameKind::alive) {
      arrived.push_back(frame.text(0));
    }
  }
  CHECK(arrived == std::vector<std::string>{"chunk", "second", "chunk", "chunk", "first"});
}

}  // namespace
}  // namespace proctor
