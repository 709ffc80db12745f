#include "agent/frameworks/pytest_parts.hpp"

#include "agent/frameworks/pytest_launch.hpp"
#include "support/catch.hpp"

namespace proctor {
namespace {

using PartNames = std::vector<std::vector<std::string>>;

std::vector<std::string> options_for(const std::vector<std::string>& runner, const std::string& entry,
                                     const std::vector<std::string>& arguments) {
  return pytest_options(runner, parse_pytest_entry(entry).value(), arguments);
}

}  // namespace

TEST_CASE("groups link files into one part, also through a file that is in two groups") {
  const std::vector<std::string> ids{"d.py::t", "b.py::t", "b.py::u", "c.py::t", "a.py::t"};
  const CaseGroups groups{{"d.py::t", "x"}, {"b.py::t", "x"}, {"b.py::u", "y"}, {"a.py::t", "y"}};
  CHECK(pytest_parts(Split::by_file, ids, ids, groups) == PartNames{{"d.py", "b.py", "a.py"}, {"c.py"}});
  CHECK(pytest_parts(Split::by_case, ids, ids, groups) ==
        PartNames{{"d.py::t", "b.py::t"}, {"b.py::u", "a.py::t"}, {"c.py::t"}});
}

TEST_CASE("the filters of the runner, the entry and the run narrow each other") {
  using Words = std::vector<std::string>;
  const Words runner{"python3", "-m", "pytest", "-m", "not cpu"};
  CHECK(options_for(runner, "a.py", {}).empty());
  CHECK(options_for(runner, "a.py -m gpu", {"-mfast", "--cov"}) ==
        Words{"-m", "(not cpu) and (gpu) and (fast)", "--cov"});
  CHECK(options_for({"timeout", "-k", "5", "pytest"}, "a.py", {"-k", "old", "-k=new"}) == Words{"-k", "new"});
}

}  // namespace proctor
