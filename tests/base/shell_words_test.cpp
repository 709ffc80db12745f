#include "base/shell_words.hpp"

#include "support/project.hpp"
#include "support/property.hpp"

namespace proctor::testing {
namespace {

TEST_CASE("split_words follows the shell's quoting and expands nothing") {
  CHECK(split_words(R"(a  'b c' "d \" \n" e\ f '' $HOME;*)").value() ==
        Names{"a", "b c", R"(d " \n)", "e f", "", "$HOME;*"});
  CHECK_FALSE(split_words("it's"));
}

TEST_CASE("quoted words split back into the same words") {
  check_property(200,
                 [](const Names& words) { RC_ASSERT(split_words(quote_words(words)).value() == words); });
}

}  // namespace
}  // namespace proctor::testing
