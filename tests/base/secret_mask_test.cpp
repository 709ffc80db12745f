#include "base/secret_mask.hpp"

#include "support/catch.hpp"

namespace proctor::testing {
namespace {

SecretMask mask_of_value(const std::string& value) {
  return SecretMask(SecretValues{{"A_KEY", value}});
}

std::string masked_in_pieces(const SecretMask& mask, std::string_view text, size_t first, size_t size) {
  std::string pending(text.substr(0, first));
  std::string masked = mask.take_settled(pending);
  for (size_t at = first; at < text.size(); at += size) {
    pending += text.substr(at, size);
    masked += mask.take_settled(pending);
  }
  return masked + mask.apply(pending);
}

}  // namespace

TEST_CASE("a secret is masked although colour codes interrupt it, however the text arrives") {
  const SecretMask mask = mask_of_value("my-alpha-123");
  const std::string text =
      "\x1b[1mkey\x1b[0m m\x1b[01;31m\x1b[Ky-al\x1b[mpha-123\x1b[0m, \x1b[my-alpha-123 \x1b[2mmy\x1b[0m\n";
  const std::string expected = "\x1b[1mkey\x1b[0m ***\x1b[0m, \x1b[*** \x1b[2mmy\x1b[0m\n";
  CHECK(mask.apply(text) == expected);
  for (size_t first = 0; first < text.size(); ++first) {
    CHECK(masked_in_pieces(mask, text, first, 1) == expected);
    CHECK(masked_in_pieces(mask, text, first, text.size()) == expected);
  }
}

TEST_CASE("secrets are masked, even if they overlap or contain one another") {
  const SecretMask mask(SecretValues{{"A", "alpha-123"}, {"B", "xx-alpha-123-yy"}, {"C", "123-omega"}});
  CHECK(mask.apply("a alpha-123, xx-alpha-123-yy, alpha-123-omega.") == "a ***, ***, ***.");
  CHECK(mask.apply("alpha and omega") == "alpha and omega");
  CHECK(SecretMask().apply("alpha-123") == "alpha-123");
}

TEST_CASE("a secret is masked in its escaped forms") {
  const SecretMask mask = mask_of_value("p\\a'ss\"w\xC3\xA9 rd");
  CHECK(mask.apply("'p\\\\a\\'ss\"w\xC3\xA9 rd'") == "'***'");
  CHECK(mask.apply(R"(b'p\\a\'ss"w\xc3\xa9 rd')") == "b'***'");
  CHECK(mask.apply("\"p\\\\a'ss\\\"w\\u00e9 rd\"") == "\"***\"");
  CHECK(mask_of_value("secret\xF0\x9F\x94\x91").apply("secret\\ud83d\\udd11") == "***");
  CHECK(mask.apply("?p=p%5Ca%27ss%22w%C3%A9%20rd&") == "?p=***&");
  CHECK(mask.apply("?p=p%5Ca%27ss%22w%C3%A9+rd&") == "?p=***&");
}

TEST_CASE("what remains of a shortened secret is masked") {
  const SecretMask mask = mask_of_value("hf_inventedValue1234abcd");
  CHECK(mask.apply("'hf_inv...abcd'") == "'***...***'");
  CHECK(mask.apply("cut at hf_invente") == "cut at ***");
  CHECK(mask.apply("- ventedValue1234ab\n") == "- ***\n");
  CHECK(mask.apply("hf_invented is a Value... abcd") == "hf_invented is a Value... abcd");
}

TEST_CASE("each line of a secret is masked behind a prefix") {
  const SecretMask mask = mask_of_value("first line\nab\nsecond line\n");
  CHECK(mask.apply("<first line\nab\nsecond line>") == "<***>");
  CHECK(mask.apply("E first line\nE second line\n") == "E ***\nE ***\n");
  CHECK(mask.apply(R"('first line\nab\nsecond line\n')") == R"('***\n')");
}

TEST_CASE("output is masked alike wherever its reads end") {
  const SecretMask mask(
      SecretValues{{"A", "hf_inventedValue1234abcd"}, {"B", "abcd.efgh.ij"}, {"C", "one\ntwo\nthree"}});
  const std::string text =
      "x hf_inventedValue1234abcd.efgh.ij 'hf_inv...abcd' hf_in.. one\ntwo\nthree\nabcd...h.ij.... "
      "one\ntwo\n!";
  // The first dot after "abcd" continues B, and is masked with it.
  CHECK(mask.apply(text) == "x *** '***...***' hf_in.. ***\n***..***.... one\ntwo\n!");
  for (size_t first = 0; first < text.size(); ++first) {
    for (const size_t size : {1, 2, 5, 1000}) {
      CAPTURE(first, size);
      CHECK(masked_in_pieces(mask, text, first, size) == mask.apply(text));
    }
  }
}

TEST_CASE("a complete line is not held back") {
  std::string pending = "loading hf_inv...\n";
  CHECK(mask_of_value("hf_inventedValue1234abcd").take_settled(pending) == "loading ***...\n");
  CHECK(pending.empty());
}

TEST_CASE("ids with secrets stay distinct, and can be restored") {
  const SecretMask mask(SecretValues{{"A", "alpha-123"}, {"B", "alpha-123-more"}});
  CHECK(mask.with_names("t[alpha-123]") == "t[{A}]");
  CHECK(mask.with_names("t[alpha-123-more]") == "t[{B}]");
  CHECK(mask.with_values("t[{A}-{B}]") == "t[alpha-123-alpha-123-more]");
}

}  // namespace proctor::testing
