// Runs each fuzz target on the files in SEEDS/NAME/.

#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "base/files.hpp"
#include "fuzz/harness.hpp"

namespace {

bool replay(proctor::fuzz::Check check, const std::filesystem::path& seed) {
  try {
    check(proctor::read_file(seed).value());
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", seed.c_str(), error.what());
    return false;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: fuzz_replay SEEDS\n", stderr);
    return 2;
  }
  size_t inputs = 0;
  size_t failures = 0;
  for (const auto& [name, check] : proctor::fuzz::targets()) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / name;
    std::error_code missing;
    const size_t earlier = inputs;
    for (const auto& seed : std::filesystem::directory_iterator(folder, missing)) {
      ++inputs;
      failures += replay(check, seed.path()) ? 0 : 1;
    }
    if (inputs == earlier) {
      std::fprintf(stderr, "%s: the target has no seeds\n", folder.c_str());
      ++failures;
    }
  }
  std::printf("fuzz_replay: %zu targets, %zu inputs, %zu failed\n", proctor::fuzz::targets().size(), inputs,
              failures);
  return failures == 0 ? 0 : 1;
}
