#include "evidence/fingerprint.hpp"

#include <algorithm>
#include <set>

#include "base/digest.hpp"

namespace proctor {
namespace {

constexpr size_t k_fingerprint_digits = 32;
constexpr size_t k_term_digits = 12;

void append_with_length(std::string& text, const std::string& part) {
  text.append(std::to_string(part.size())).append(":").append(part);
}

std::string text_of(const Terms& terms) {
  std::string text;
  for (const auto& [name, value] : terms) {
    append_with_length(text, name);
    append_with_length(text, value);
  }
  return text;
}

}  // namespace

std::string term_value(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    append_with_length(text, word);
  }
  return text;
}

std::string digest_of(const Terms& terms) {
  return sha256(text_of(terms));
}

std::string fingerprint_digest(const std::vector<std::string>& words) {
  return sha256(term_value(words)).substr(0, k_fingerprint_digits);
}

Fingerprint::Fingerprint(const std::string& test, std::shared_ptr<const SharedTerms> common, Terms of_test,
                         InputFiles inputs)
    : shared(std::move(common)),
      own(std::move(of_test)),
      files(std::move(inputs)),
      digest(fingerprint_digest({test, shared->digest, text_of(own), files.digest()})) {}

Terms without_values(Terms terms) {
  for (auto& [name, value] : terms) {
    value = sha256(value).substr(0, k_term_digits);
  }
  return terms;
}

std::vector<std::string> differing_terms(const Terms& before, const Terms& after) {
  std::vector<std::pair<std::string, std::string>> differing;
  std::ranges::set_symmetric_difference(before, after, std::back_inserter(differing));
  std::set<std::string> names;
  for (const auto& [name, value] : differing) {
    names.insert(name);
  }
  return {names.begin(), names.end()};
}

}  // namespace proctor
