"""`check.ignore`, and the scopes of lists that have no stage."""


def findings(project, code):
    found = project.proctor("check", "--strict", "--format", "json", code=code).json["findings"]
    return [(finding["rule"], finding["file"], finding["line"]) for finding in found]


def test_a_rule_is_ignored_everywhere_or_in_some_files(project):
    project.stage("A10-X", "a")
    project.write("test_lists/qa/nightly.txt", "q\n")
    project.write("test_lists/forgotten.txt", "f\n")
    project.write("waives/waives.txt", "full:H20/a SKIP (bug)\n")
    project.config(check={"ignore": ["unknown-scope", {"rule": "unselected-block", "files": "test_lists/qa/*"}]})
    assert [finding[:2] for finding in findings(project, 1)] == [("unselected-block", "test_lists/forgotten.txt")]
    project.config(check={"ignore": ["unknown-scope", "unselected-block"]})
    assert findings(project, 0) == []


def test_only_a_rule_of_check_that_leaves_runs_intact_can_be_ignored(project):
    project.stage("A10-X", "a")
    project.config(check={"ignore": ["unknown-scop", "invalid-file"]})
    result = project.proctor("check", code=1)
    assert "'unknown-scop' is no rule that check can ignore; did you mean 'unknown-scope'" in result.out + result.err
    assert "'invalid-file' is no rule" in result.out + result.err


def test_a_test_of_a_list_without_a_stage_may_be_waived_on_any_real_gpu(project):
    project.stage("A10-X", "a")
    project.write("test_lists/nightly.txt", "q\n")
    project.config(check={"ignore": "unselected-block"})
    scopes = ["H20", "RTX_PRO_6000_Blackwell_Server_Edition", "sm103", "H2O", "h200"]
    project.write("waives/waives.txt", "".join(f"full:{scope}/q SKIP (bug)\n" for scope in scopes))
    assert [line for _, _, line in findings(project, 1)] == [4, 5]
