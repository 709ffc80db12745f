import re
from collections import Counter

import pytest
from harness import ROOT

SRC = ROOT / "src"
BUILD_FILE = (SRC / "CMakeLists.txt").read_text()
# For each folder, in the order of the build file, the folders that it may include.
USES = {
    folder: set(uses.split())
    for folder, uses in re.findall(r"^proctor_folder\(([\w/]+)(?: USES ([a-z/\s]+))?", BUILD_FILE, re.M)
}
DECIDE = re.findall(r"^proctor_folder\(([\w/]+)", BUILD_FILE.split("# Decide")[1].split("# Act")[0], re.M)
MOST_MODULES = 24


def sources(folder):
    return sorted((SRC / folder).glob("*.[ch]pp"))


def included(folder):
    """Maps each header of the project that the folder includes to a file that includes it."""
    return {
        header: path.name for path in sources(folder) for header in re.findall(r'#include "(.+)"', path.read_text())
    }


def test_every_source_folder_is_declared():
    assert set(USES) == {str(path.parent.relative_to(SRC)) for path in SRC.rglob("*.[ch]pp")}


@pytest.mark.parametrize("folder", USES)
def test_a_folder_includes_only_the_folders_that_it_declares(folder):
    allowed = USES[folder] | {folder}
    assert {header: by for header, by in included(folder).items() if header.rpartition("/")[0] not in allowed} == {}


def test_a_folder_uses_only_folders_that_are_declared_above_it():
    order = list(USES)
    assert {folder: late for folder in order if (late := USES[folder] - set(order[:order.index(folder)]))} == {}


@pytest.mark.parametrize("folder", DECIDE)
def test_a_folder_that_decides_does_no_input_or_output(folder):
    assert USES[folder] & {"process", "http", "git"} == set()
    assert set(included(folder)) & {"base/files.hpp", "base/file_lock.hpp"} == set()
    calls = re.compile(r"\b(?:steady_now|wall_now|system_clock|getenv)\(|<fstream>|<iostream>|<unistd\.h>")
    assert [path.name for path in sources(folder) if calls.search(path.read_text())] == []


def test_no_two_headers_define_a_type_of_the_same_name():
    # The linker would silently merge the two definitions, and the program would crash.
    definition = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: :.*)? \{", re.M)
    names = Counter(name for path in SRC.rglob("*.hpp") for name in definition.findall(path.read_text()))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_folder_is_too_large_to_take_in_at_a_glance():
    sizes = {folder: len({path.stem for path in sources(folder)}) for folder in USES}
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES} == {}


def test_unit_tests_mirror_the_source_folders():
    tested = {str(path.parent.relative_to(ROOT / "tests")) for path in (ROOT / "tests").rglob("*_test.cpp")}
    assert tested - set(USES) == set()


def test_the_projects_own_stages_plan_cleanly(project):
    plan = project.proctor("-C", ROOT, "plan", "--stage-list", "*", "--json", PROCTOR_STATE=str(project.scratch))
    assert plan.err == ""
    assert any("Emulated" in stage["name"] and stage["gpus"] == 0 for stage in plan.json["stages"])
