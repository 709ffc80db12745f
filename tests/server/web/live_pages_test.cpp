#include "server/web/live_pages.hpp"

#include <stdexcept>

#include "support/catch.hpp"
#include "support/fake_clock.hpp"

namespace proctor::testing {
namespace {

struct LiveScene {
  FakeClock clock;
  Seconds used{};
  Seconds cost{0.001};
  int renderings = 0;
  std::string body = "one";
  std::function<void()> meanwhile;
  LivePages pages{clock, [this] { return used; }};

  WebResponse poll(const std::string& path, const std::string& etag = "",
                   const std::string& age_ms = "60000") {
    return pages.answer({"GET", path, {}, {{"proctor-page-age", age_ms}, {"if-none-match", etag}}}, [&] {
      ++renderings;
      used += cost;
      if (meanwhile) {
        std::exchange(meanwhile, nullptr)();
      }
      return WebResponse{200, body};
    });
  }
};

TEST_CASE("the readers of a live page share one rendering, and get it only if it is news") {
  LiveScene scene;
  const WebResponse first = scene.poll("/a");
  const std::string etag = first.headers.at("ETag");
  CHECK(first.headers.at("Connection") == "close");
  CHECK(scene.poll("/a").body == "one");
  CHECK(scene.poll("/a", etag).status == 304);
  scene.clock.advance(Seconds(0.5));
  CHECK(scene.poll("/a", "", "100").status == 304);  // this reader has loaded a newer version
  CHECK(scene.renderings == 1);

  scene.clock.advance(Seconds(1));
  CHECK(scene.poll("/a", etag).status == 304);
  scene.body = "two";
  CHECK(scene.poll("/a", "", "").body == "two");  // this is a visit
  scene.clock.advance(Seconds(1));
  CHECK(scene.poll("/a", etag).body == "two");
}

TEST_CASE("a hundred costly pages take a tenth of the time, and each gets its turn") {
  LiveScene scene;
  scene.cost = Seconds(0.05);
  for (int round = 0; round < 250; ++round) {
    for (int page = 0; page < 100; ++page) {
      scene.poll(std::to_string(page));
    }
    scene.clock.advance(Seconds(2));
  }
  CHECK(scene.renderings == 1000);
  CHECK(scene.used < scene.clock.now() * 0.11);
}

TEST_CASE("no reader waits for another's rendering, and one that fails is reported and tried again") {
  LiveScene scene;
  scene.meanwhile = [&] {
    CHECK(scene.poll("/a").status == 304);
    throw std::runtime_error("the store is locked");
  };
  CHECK_THROWS(scene.poll("/a"));
  CHECK(scene.poll("/a").status == 503);
  scene.clock.advance(Seconds(2));
  CHECK(scene.poll("/a").body == "one");
}

}  // namespace
}  // namespace proctor::testing
