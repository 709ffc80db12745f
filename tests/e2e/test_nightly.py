"""docs/nightly.md, followed as a reader would: the whole morning after a nightly run."""

import json
import subprocess

from harness import ROOT
from manual_page import Reader


def test_the_morning_after_a_nightly_goes_as_the_page_shows(project, receiver):
    reader = Reader(project, "engine")
    reader.env.update(RESULTS=receiver.at("/results"), CHAT=receiver.at("/chat"))
    reader.check(ROOT / "docs/nightly.md")

    [result], [message] = receiver.bodies("/results"), receiver.bodies("/chat")
    assert (result["verdict"], len(result["jobs"])) == ("failed", 3)
    assert "out of memory" in json.dumps(message) and "accuracy too low" in json.dumps(message)
    plan = subprocess.check_output(["proctor", "plan", "--json"], cwd=reader.folder, env=reader.env)
    waived = {(stage["gpu"], test["id"].partition("::")[2]): test["waiver"]["reason"]
              for stage in json.loads(plan)["stages"] for test in stage["tests"] if test["waiver"]}
    assert waived == {("B200", "test_long_context"): "bug 812", ("B200", "test_fp4[mla]"): "bug 813",
                      ("B200", "test_fp4[moe]"): "bug 813"}
