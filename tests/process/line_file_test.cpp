#include "process/line_file.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {

TEST_CASE("a journal's unfinished line is not read") {
  const std::string path =
      (std::filesystem::temp_directory_path() / ("proctor-journal-" + std::to_string(::getpid()))).string();
  LineReader reader(path);
  std::ofstream(path) << "one\ntw";
  CHECK(reader.read() == Names{"one"});
  std::ofstream(path, std::ios::app) << "o\n";
  CHECK(reader.read() == Names{"two"});
  std::filesystem::remove(path);
}

}  // namespace proctor::testing
