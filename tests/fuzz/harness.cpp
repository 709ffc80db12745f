#include "fuzz/harness.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor::fuzz {
namespace {

std::map<std::string, Check>& registry() {
  static std::map<std::string, Check> checks;
  return checks;
}

}  // namespace

Target::Target(const char* name, Check check) {
  registry().emplace(name, check);
}

const std::map<std::string, Check>& targets() {
  return registry();
}

void require(bool holds, const char* property, const char* file, int line) {
  if (!holds) {
    throw std::logic_error(to_string(Location{file, line}) + ": does not hold: " + property);
  }
}

std::optional<Source> as_source(std::string_view bytes) {
  Diagnostics diagnostics;
  auto source = decode_source("input", bytes, diagnostics);
  PROPERTY(source.has_value() != diagnostics.has_errors());
  return source;
}

bool lies_in(const Location& where, const Source& source) {
  if (where.file != source.name || where.line < 1) {
    return false;
  }
  size_t start = 0;
  for (int line = 1; line < where.line && start < source.text.size(); ++line) {
    start = std::min(source.text.find('\n', start), source.text.size()) + 1;
  }
  return where.line == 1 || start < source.text.size();
}

void check_places(const Diagnostics& diagnostics, const Source& source) {
  const auto last = static_cast<int>(std::max<size_t>(lines(source.text).size(), 1));
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    PROPERTY(diagnostic.where.file == source.name);
    PROPERTY(diagnostic.where.line >= 1 && diagnostic.where.line <= last);
    PROPERTY(!diagnostic.message.empty());
  }
  const std::string text = diagnostics.text();
  PROPERTY(printable(text) == text);
  PROPERTY(lines(text).size() <= diagnostics.all().size());
}

}  // namespace proctor::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  for (const auto& [name, check] : proctor::fuzz::targets()) {
    check({reinterpret_cast<const char*>(data), size});
  }
  return 0;
}
