import pytest

from harness import Project
from sample_run import make_report

NAMES = "#test-list tbody .name"


@pytest.fixture(scope="module")
def report(chromium, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sample"))
    yield make_report(project)
    project.stop()


@pytest.fixture
def page(browser, report):
    browser.open(report)
    yield browser
    assert browser.console_errors() == []


def test_the_verdict_comes_first_and_then_the_failures_with_the_new_one_on_top(page):
    assert page.texts("h1") == ["Run 4 failed"]
    assert page.texts(".tile") == ["4 failed", "7 passed", "2 reused", "1 waived"]
    assert page.evaluate("return [...document.querySelectorAll('section')].map((one) => one.id)") == [
        "failures", "stages", "timeline", "tests", "reused", "waived", "metrics"]
    assert page.texts(".failure h3")[:2] == ["./test mla_decode", "./test expert_exchange"]
    assert page.texts(".failure .label") == [
        "new with this change", "known flaky", *["also failing on the target branch"] * 2]
    (evidence,) = page.texts(".evidence li")  # the other failures are collapsed
    assert evidence.startswith("It passed on main in run 2")
    assert page.texts(".key")[0].endswith("RuntimeError: CUDA error: an illegal memory access was encountered")


def test_reused_and_waived_tests_and_metrics_are_listed(page):
    assert page.texts("#reused td")[:3] == ["./test format", "CPU-Lint", "run 3"]
    assert page.texts("#waived td")[-1].startswith("SKIP https://bugs.example/812")
    assert page.texts("#metrics td")[2:] == ["bus", "412.5 GB/s"]


def test_the_page_needs_no_other_file_and_its_security_policy_blocks_scripts(page, report):
    assert page.requests() == [report.as_uri()]
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("return window.ran") is None
    assert "Content Security Policy" in page.console_errors()[0]


def test_the_page_is_legible_in_light_and_dark_and_on_a_phone(page):
    page.check_appearance("run")


def test_tests_can_be_filtered_by_text_state_error_and_stage(page):
    assert len(page.texts(NAMES)) == 14
    page.find("[name=text]").send_keys("MLA h100")
    assert page.texts(NAMES) == ["./test mla_decode", "./test mla_prefill"]
    page.click(".tile[data-state=reused]")
    assert page.texts(NAMES) == ["./test format", "./test types"]
    page.click("[data-group]")
    assert sorted(page.texts(NAMES)) == ["./test beam_search", "./test kv_cache_reuse"]
    page.click("[data-stage='3']")
    assert page.texts(NAMES) == ["./test expert_exchange", "./test allreduce_bandwidth"]
    page.click("[name=clear]")
    assert page.texts("#shown") == ["14 of 14"]


def test_the_timeline_shows_every_gpu_and_leads_to_its_tests(page):
    assert page.texts(".track-name a") == ["GPU 0", "GPU 1", "GPU 2", "GPU 3"]
    assert all("% busy" in text and "idle" in text for text in page.texts(".track-usage"))
    drawn = page.evaluate("""return [...document.querySelectorAll('.track svg')].map((track) =>
        [...track.querySelectorAll('title')].map((title) => title.textContent.split('\\n')[0]))""")
    assert sum(map(len, drawn)) == 9 + 2 * 2
    page.click("[data-track='2']")
    assert page.texts(NAMES) == drawn[2]
    page.click(".track rect[data-test]")
    assert page.texts(NAMES) == drawn[0][:1]


def test_the_page_can_be_used_with_the_keyboard_alone(page):
    page.tab_to(".skip")
    page.tab_to(".log > summary")
    assert "releasing block 29" not in " ".join(page.texts(".tail"))
    page.press("ENTER")
    assert "releasing block 29" in page.texts(".tail")[0]
    page.tab_to("[data-track='0']")
    page.press("ENTER")
    assert 0 < len(page.texts(NAMES)) < 14
    page.tab_to("[name=clear]", most=6)
    page.press("ENTER", "/", "illegal", "ENTER")
    assert page.texts(NAMES) == ["./test mla_decode"]
    page.evaluate("document.querySelector('.failure').open = false")
    page.tab_to("#test-list a")
    page.press("ENTER")
    page.wait_for("return document.querySelector('.failure:target[open] h3')?.textContent === './test mla_decode'")


def test_without_scripts_only_the_list_of_all_tests_is_missing(browser, report):
    browser.scripts(False)
    browser.open(report)
    assert len(browser.texts(".failure")) == 4 and len(browser.texts(".track svg")) == 4
    assert browser.texts(NAMES) == [] and "needs JavaScript" in browser.texts("#tests")[0]


def test_markup_in_a_tests_name_or_output_is_shown_as_text(browser, project):
    markup = '</script></pre></title><img src=x onerror=window.ran=1><!--<script>{{title}}&lt;"'
    project.config(project=markup)
    project.write("output", f"\x1b[31mCUDA error: {markup}\0\n{'wide' * 90}\n".encode() + b"\xff\n")
    project.script("t", "echo 'proctor-metric: <img> 1 <img>'; cat output; exit 1")
    entry = f"./t '{markup}' {'long' * 60}"
    project.stage("H100-X", entry, "./t again", f"true SKIP ({markup})")
    page = project.scratch / "report.html"
    project.run("--inventory", project.inventory(1), "--html", page, code=1)
    browser.open(page)
    assert browser.evaluate("return [window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert browser.driver.title == f"Run 1 failed · {markup}"
    assert browser.texts(".failure h3")[0] == browser.texts(NAMES)[0] == entry
    assert browser.texts(".group code") == [f"CUDA error: {markup}\ufffd"]
    assert markup in browser.texts(".tail")[0] and markup in browser.texts("#waived td")[-1]
    assert browser.requests() == [page.as_uri()]
    browser.check_appearance("markup")


def test_50000_tests_stay_a_small_document_and_each_can_be_found(browser, project):
    failing = [f"sh -c 'echo error: shared; exit 1' {number}" for number in range(250)]
    waived = [f"true case_{number:05} SKIP (bug {number % 90})" for number in range(49_749)]
    project.stage("CPU-X", *failing, "sh -c 'echo error: rare; exit 1'", *waived)
    page = project.scratch / "report.html"
    project.proctor("run", "--html", page, code=1)
    browser.open(page)
    assert browser.evaluate("return document.querySelectorAll('*').length") < 20_000
    assert browser.texts("#shown") == ["50,000 of 50,000"]
    assert len(browser.texts(".failure")) == 200 and "rare" in " ".join(browser.texts(".failure h3"))
    for _ in range(3):
        browser.click("#later")
    assert browser.texts("#page") == ["Page 4 of 500"] and browser.texts(NAMES)[0] == "true case_00049"
    browser.find("[name=text]").send_keys("case_49748")
    assert browser.texts(NAMES) == ["true case_49748"]
    assert browser.console_errors() == []
