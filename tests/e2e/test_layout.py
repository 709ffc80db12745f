import re

from harness import ROOT


def test_each_folder_includes_only_what_it_declares():
    declared = re.findall(r"^proctor_layer\((\w+)(?: USES ([a-z ]+))?", (ROOT / "src/CMakeLists.txt").read_text(), re.M)
    reach = {}
    for layer, uses in declared:
        reach[layer] = {layer}.union(*(reach[used] for used in uses.split()))
    assert set(reach) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    for file in (ROOT / "src").glob("*/*.[ch]pp"):
        assert set(re.findall(r'#include "(\w+)/', file.read_text())) <= reach[file.parent.name], file


def test_the_projects_own_stages_plan_cleanly(project):
    plan = project.proctor("-C", ROOT, "plan", "--stage-list", "*", "--json", PROCTOR_STATE=str(project.scratch))
    assert plan.err == ""
    assert any("Emulated" in stage["name"] and stage["gpus"] == 0 for stage in plan.json["stages"])
