"""The pages of a test and of the waivers."""

from urllib.parse import quote

from served_site import MARKUP, ODD_TEST, REPOSITORY_PATH


def open_history(site, reader, test):
    reader.open(f"{site.root}{REPOSITORY_PATH}/history?test={quote(test)}")


def outcomes(reader, section):
    return reader.texts(f"#{section}-results tbody .badge")


def test_a_case_has_its_own_history_with_its_first_failing_commit_and_its_log(site, reader):
    _, passed, culprit, tip = (commit[:7] for commit in site.commits)
    open_history(site, reader, "test_math.py::test_add_large")
    [standing] = reader.texts("#standings tbody tr")
    assert f"First failing commit: {culprit}" in standing and f"first showed it at {tip}" in standing
    assert f"It last passed at {passed}" in standing
    assert (outcomes(reader, "branch"), outcomes(reader, "pull")) == (["failed", "passed", "passed"], ["passed"])
    assert reader.find("#branch-results td a").get_attribute("href").endswith(f"/acme/engine/commit/{site.commits[3]}")
    assert "the sum is wrong in ./tests" in reader.texts("#branch-results tbody tr")[0]
    reader.check_appearance("history-case")
    reader.follow("#branch-results a", "Log")
    assert "the sum is wrong" in reader.texts("body")[0]

    open_history(site, reader, "test_math.py::test_add")
    assert outcomes(reader, "branch") == ["passed"] * 3 and "First failing" not in reader.texts("#standings")[0]


def test_a_failure_in_a_pull_request_is_not_the_branchs(site, reader):
    reader.open(site.root + "/runs/1")
    reader.follow("nav a", "Tests")
    reader.check_appearance("history-search")
    reader.tab_to("input")
    reader.press("<img src", "ENTER")
    reader.wait_for("return document.querySelector('#standings')")
    assert reader.texts("h1") == [ODD_TEST] == [reader.find("input").get_attribute("value")]
    assert reader.texts("#standings td:first-child") == ["passed"]
    assert (outcomes(reader, "branch"), outcomes(reader, "pull")) == (["passed"] * 3, ["failed"])
    assert reader.find("#pull-results td a").get_attribute("href").endswith("/acme/engine/pulls/1")


def test_a_history_gives_the_flake_rate_and_plots_durations_and_metrics(site, reader):
    open_history(site, reader, "./flaky")
    assert reader.texts("#standings td[data-label]") == ["25% 1 of 4 attempts", "20% 1 of 5 attempts"]
    open_history(site, reader, "./speed")
    assert reader.texts(".plot figcaption") == ["Duration", "throughput tokens/s"]
    titles = reader.evaluate("return [...document.querySelectorAll('.plot + .plot title')].map((t) => t.textContent)")
    assert [title.partition(",")[0] for title in titles] == ["100 tokens/s", "104 tokens/s", "91 tokens/s"]
    reader.check_appearance("history-plots")


def test_waivers_are_filtered_by_owner_and_expiry_and_lead_to_their_tests(site, reader):
    def wait_for_tests(*tests):
        reader.wait_for("return [...document.querySelectorAll('#waivers code')].map((node) => node.textContent)"
                        f".join() === {','.join(tests)!r}")

    reader.open(site.root + "/runs/1")
    reader.follow("nav a", "Waivers")
    wait_for_tests("test_math.py::test_hang", "./note a", "./speed", "./note b")
    assert reader.texts("#owners .count") == ["3", "1"] and MARKUP[:10] in reader.texts("#waivers")[0]
    assert all(part in reader.texts("#waivers tbody tr")[0] for part in ("0 days", "expired"))
    links = reader.evaluate("return [...document.querySelectorAll('.with-links a')].map((link) => link.href)")
    assert [link.partition("/acme/engine")[2] or link for link in links] == [
        "/issues/812", "https://bugs.example.invalid/7", "/issues/9"]
    reader.check_appearance("waivers")

    reader.press("/", "expired")
    wait_for_tests("test_math.py::test_hang")
    assert reader.evaluate("return [location.search, document.activeElement.name]") == ["?text=expired", "text"]
    reader.open(f"{site.root}{REPOSITORY_PATH}/waivers?owner=aNa")
    wait_for_tests("test_math.py::test_hang", "./note a", "./speed")
    reader.tab_to("select[name=expiry]")
    reader.press("e")
    wait_for_tests("test_math.py::test_hang")

    reader.follow("#waivers a", "test_math.py::test_hang")
    assert reader.texts("h1") == ["test_math.py::test_hang"] and outcomes(reader, "branch") == ["waived"] * 3
    assert "bug 812" in reader.texts(".waiver")[0]
    reader.check_appearance("history-waived")
