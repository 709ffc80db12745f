#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evidence/input_files.hpp"

namespace proctor {

// What a result depends on besides its input files. A name is a phrase that `why` can show, such as "the
// runner's command". A value is only compared, and only its digest is stored.
using Terms = std::map<std::string, std::string>;

// Writes the words so that two different lists never give the same text.
std::string term_value(const std::vector<std::string>& words);
std::string digest_of(const Terms& terms);
// A digest of the words, in the form of a fingerprint.
std::string fingerprint_digest(const std::vector<std::string>& words);

// The terms that the tests of one stage and runner have in common.
struct SharedTerms {
  explicit SharedTerms(Terms common) : terms(std::move(common)), digest(digest_of(terms)) {}

  Terms terms;
  std::string digest;
};

// A digest of all that a test's result depends on, with the parts that it was made from.
struct Fingerprint {
  Fingerprint(const std::string& test, std::shared_ptr<const SharedTerms> common, Terms of_test,
              InputFiles inputs);

  std::shared_ptr<const SharedTerms> shared;
  Terms own;
  InputFiles files;
  std::string digest;  // 32 hexadecimal digits
};

// Replaces each value by a short digest, which is enough to tell which terms differ, and reveals no secret.
Terms without_values(Terms terms);
// The names of the terms that differ, or that only one side has.
std::vector<std::string> differing_terms(const Terms& before, const Terms& after);

}  // namespace proctor
