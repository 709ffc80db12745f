// Tests for Proctor to run: awkward names, and every way of ending.

#include <gtest/gtest.h>

#include <cstdlib>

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
  register_test("a*[1,2]-x:y", true);
  register_test("ab[1,2]-x:y", false);
  return RUN_ALL_TESTS();
}
