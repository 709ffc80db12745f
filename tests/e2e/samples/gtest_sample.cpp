// Tests for Proctor to run: awkward names, and every way of ending.

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

TEST(Plain, Passes) {
  SUCCEED();
}
TEST(Plain, PassesNot) {
  FAIL() << "as planned";
}
TEST(Plain, Skips) {
  GTEST_SKIP() << "no FP8 here";
}
TEST(Plain, ExitsEarly) {
  std::_Exit(0);
}
TEST(Plain, DISABLED_Fails) {
  FAIL();
}

// A test of Proctor chooses a behaviour through this variable.
bool wants(std::string_view behaviour) {
  const char* wanted = std::getenv("SAMPLE");
  return wanted != nullptr && wanted == behaviour;
}

TEST(Chosen, Records) {
  RecordProperty("tokens_per_s", 4711);
}
TEST(Chosen, Behaves) {
  if (wants("skip")) {
    GTEST_SKIP() << "a spare rank";
  }
  if (wants("lie")) {
    std::puts("[       OK ] Chosen.Behaves (0 ms)\n[ RUN      ] Chosen.Follows");
    std::exit(0);
  }
  if (wants("hang")) {
    std::this_thread::sleep_for(std::chrono::hours(1));
  }
  EXPECT_FALSE(wants("fail"));
}
TEST(Chosen, Follows) {
  SUCCEED();
}

class Device : public testing::Environment {
 public:
  void SetUp() override {
    if (wants("no device")) {
      GTEST_SKIP() << "no device";
    }
  }
  void TearDown() override { EXPECT_FALSE(wants("leak")); }
};

class Sized : public testing::TestWithParam<int> {};
TEST_P(Sized, IsOdd) {
  EXPECT_EQ(GetParam() % 2, 1);
}
INSTANTIATE_TEST_SUITE_P(Small, Sized, testing::Values(1, 2));

class Registered : public testing::Test {
 public:
  explicit Registered(bool passes) : m_passes(passes) {}
  void TestBody() override { EXPECT_TRUE(m_passes); }

 private:
  bool m_passes;
};

void register_test(const char* name, bool passes) {
  testing::RegisterTest("Odd", name, nullptr, nullptr, __FILE__, __LINE__,
                        [passes] { return new Registered(passes); });
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::AddGlobalTestEnvironment(new Device);
  register_test("a*[1,2]-x:y", true);
  register_test("ab[1,2]-x:y", false);
  return RUN_ALL_TESTS();
}
