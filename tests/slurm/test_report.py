import re


def test_a_refused_job_is_infrastructure_and_its_tests_share_the_error(project):
    project.script(project.scratch / "bin/sbatch", "echo 'over quota' >&2; exit 1")
    project.stage("H100-X", "true a", "true b")
    result = project.run(code=3)
    assert [test["analysis"]["label"] for test in result.tests.values()] == ["infrastructure"] * 2
    assert "over quota" in result.json["error_groups"][0]["error"]


def test_key_lines_come_back_from_a_job_and_the_timeline_shows_it(project):
    project.script("t", "echo 'CUDA error 700'; seq 100; exit 1")
    project.stage("H100-2_GPUs-X", "./t", "true")
    test = project.run("--add-multi-gpu-test", "--html", "report.html", code=1).tests["./t"]
    assert test["key_lines"] == ["CUDA error 700"]
    job, node = test["attempts"][0]["place"].split(" on ")
    tracks = re.findall(r'data-track="\d+">(.*?)</a> <span.*?>(.*?)<', (project.root / "report.html").read_text())
    assert tracks == [(job, f"2 × H100 on {node}")]
