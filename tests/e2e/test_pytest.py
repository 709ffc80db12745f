import signal
import xml.etree.ElementTree as xml

import pytest

from harness import is_running
from test_pytest_plugins import PYTHON

CONFTEST = """
import os, pytest

def note(name, text):
    with open(f"{os.environ['S']}/{name}", "a") as file:
        file.write(f"{text}\\n")

@pytest.fixture(autouse=True)
def trace(request):
    note("ran", request.node.name)
    note("pids", os.getpid())

@pytest.fixture(scope="session")
def model():
    note("fixtures", "+model")
    yield
    note("fixtures", "-model")

@pytest.fixture(scope="class")
def engine(request):
    note("fixtures", "+" + request.cls.__name__)
    yield
    note("fixtures", "-" + request.cls.__name__)
"""


@pytest.fixture
def suite(project):
    project.use_pytest()
    project.write("tests/conftest.py", CONFTEST)
    project.write("tests/pytest.ini", "[pytest]\nmarkers = gpu2\naddopts = -x\n")
    return project


def define(project, file, **bodies):
    tests = "".join(f"def test_{name}(): {body}\n" for name, body in bodies.items())
    project.write(f"tests/{file}", "import os, subprocess, time, pytest\n" + tests)
    return [f"{file}::test_{name}" for name in bodies]


def processes(project):
    """Returns the number of the process that ran each test, in the order in which the tests ran."""
    pids = project.noted("pids")
    return [list(dict.fromkeys(pids)).index(pid) for pid in pids]


def test_session_and_class_fixtures_are_shared_between_tests(suite):
    suite.write("tests/t.py", "".join(
        f"class Test{name}:\n  def test_1(self, model, engine): print('in {name}1')\n"
        f"  def test_2(self, model, engine): print('in {name}2')\n" for name in "AB"))
    suite.stage("CPU-X", *[f"t.py::Test{name}::test_{n}" for n in "12" for name in "AB"], shards=2)
    result = suite.run("-j", 1)
    assert suite.noted("fixtures") == ["+model", "+TestA", "-TestA", "+TestB", "-TestB", "-model"]
    assert result.log("t.py::TestA::test_2") == "in A2\n"


def test_each_pytest_result_gets_its_outcome_and_reason(suite):
    suite.write("tests/t.py", """
        import pytest
        @pytest.fixture
        def broken(): raise OSError("no device")
        @pytest.fixture(scope="session")
        def dirty():
            yield
            raise OSError("cannot clean up")
        def test_fails(): assert 1 == 2
        def test_setup(broken): pass
        def test_skips(): pytest.skip("no FP8")
        @pytest.mark.xfail(reason="known")
        def test_xfails(): assert False
        def test_captures(capsys): print("x"); assert capsys.readouterr().out == "x\\n"
        @pytest.mark.parametrize("p", ["it's a, [b] c::d/e"])
        def test_odd(p): pass
        def test_teardown(dirty): pass""")
    names = ["fails", "setup", "skips", "xfails", "captures", "odd[it's a, [b] c::d/e]", "teardown"]
    suite.stage("CPU-X", *[f"t.py::test_{name}" for name in names])
    result = suite.run("-j", 1, code=1)
    assert [(test["outcome"], test.get("reason")) for test in result.tests.values()] == [
        ("failed", "assert 1 == 2"), ("failed", "in setup: OSError: no device"), ("skipped", "no FP8"),
        ("xfailed", "known"), ("passed", None), ("passed", None),
        ("failed", "in teardown: OSError: cannot clean up")]
    assert "assert 1 == 2" in result.tests["t.py::test_fails"]["log_tail"]
    assert set(processes(suite)) == {0}


@pytest.mark.parametrize("ending, outcome", [
    ("os._exit(0)", "failed"), ("os.abort()", "failed"), ("pytest.exit('done', 0)", "failed"),
    ("raise RuntimeError('CUDA error: an illegal memory access')", "failed"), ("time.sleep(600)", "timeout")])
@pytest.mark.parametrize("as_file", [False, True])
def test_a_dead_interpreter_fails_only_the_running_test(suite, ending, outcome, as_file):
    entries = define(suite, "t.py", a="pass", b="pass", c=f"print('last words'); {ending}", d="pass", e="pass")
    suite.stage("CPU-X", *(["t.py"] if as_file else entries), timeout_s=6 if outcome == "timeout" else 60)
    result = suite.run("-j", 1, code=1)
    found = result.cases("t.py") if as_file else result.outcomes
    assert list(found.values()) == ["passed", "passed", outcome, "passed", "passed"]
    assert processes(suite) == [0, 0, 0, 1, 1]
    log = result.log("t.py" if as_file else entries[2])
    assert "last words" in log and (outcome != "timeout" or "in test_c" in log)


def test_an_unknown_name_fails_and_the_other_entries_run(suite):
    a, b = define(suite, "t.py", alpha="pass", beta="pass")
    suite.stage("CPU-X", a, "t.py::test_alpah XFAIL", "tt.py::test_alpha", "t.py -k nothing", b)
    result = suite.run("-j", 1, code=1)
    assert list(result.outcomes.values()) == ["passed", "failed", "failed", "failed", "passed"]
    assert result.tests["t.py::test_alpah"]["reason"] == "no such test; did you mean 't.py::test_alpha'?"
    assert result.tests["tt.py::test_alpha"]["reason"].endswith("did you mean 't.py'?")
    assert result.tests["t.py -k nothing"]["reason"].startswith("no such test")


@pytest.mark.parametrize("at_import", ["import absent_module", "import os; os.abort()"])
def test_a_file_that_cannot_be_imported_fails_alone(suite, at_import):
    suite.write("tests/bad.py", at_import + "\ndef test_x(): pass")
    entries = define(suite, "good.py", a="pass", b="pass")
    suite.stage("CPU-X", *entries, "bad.py::test_x XFAIL")
    assert list(suite.run("-j", 1, code=1).outcomes.values()) == ["passed", "passed", "failed"]
    assert processes(suite) == [0, 0]


def test_files_of_one_name_pass_as_they_would_alone(suite):
    suite.stage("CPU-X", *define(suite, "one/test_util.py", a="pass"), *define(suite, "two/test_util.py", b="pass"))
    assert set(suite.run("-j", 1).outcomes.values()) == {"passed"}


def test_isolation_gets_its_own_process(suite):
    a, b, c = define(suite, "t.py", a="pass", b="pass", c="pass")
    suite.stage("CPU-X", a, b + " ISOLATION", c)
    suite.run("-j", 1)
    assert dict(zip(suite.noted("ran"), processes(suite))) == {"test_a": 0, "test_c": 0, "test_b": 1}


def test_entries_of_every_form_report_their_cases(suite):
    define(suite, "unit/test_a.py", fast="pass", slow="pass")
    define(suite, "unit/deep/test_b.py", deep="pass")
    suite.write("tests/unit/test_c.py", "import pytest\n@pytest.mark.gpu2\ndef test_wide(): pass")
    suite.write("tests/unit/test_d.py", "import pytest\npytest.importorskip('absent_module')")
    expected = {
        "unit": "deep fast slow wide unit/test_d.py",
        "unit/test_a.py": "fast slow",
        "unit/test_a.py::test_fast unit/deep/": "deep fast",
        'unit/test_a.py unit/deep -k "fast or deep"': "deep fast",
        "unit/test_a.py unit/test_c.py -m gpu2": "wide",
        "unit --ignore=unit/deep --ignore unit/test_d.py -m 'not gpu2'": "fast slow",
    }
    suite.stage("CPU-X", *expected)
    result = suite.run("-j", 1)
    for entry, names in expected.items():
        assert {name.removeprefix("test_") for name in result.cases(entry)} == set(names.split()), entry
    assert len(set(processes(suite))) == 4  # one that is shared, and one for each entry with options


def test_waivers_apply_to_the_cases_of_an_entry_and_show_in_junit(suite):
    define(suite, "unit/test_a.py", ok="pass", off="assert 0", known="assert 0", shaky="assert 0", bad="assert 0")
    define(suite, "unit/test_b.py", never="assert 0")
    suite.write("waives/waives.txt", """
        unit/test_a.py::test_off SKIP (bug 1)
        full:CPU/unit/test_a.py::test_known XFAIL
        unit/test_a.py::test_shaky UNSTABLE
        full:H100/unit/test_a.py::test_bad SKIP
        unit/test_b.py SKIP""")
    suite.stage("CPU-X", "unit", "unit -k never")
    result = suite.run("--junit", "report.xml", code=1)
    assert result.cases("unit") == {"test_ok": "passed", "test_off": "waived", "test_known": "xfailed",
                                    "test_shaky": "unstable", "test_bad": "failed", "test_never": "waived"}
    assert result.outcomes == {"unit": "failed", "unit -k never": "waived"}
    assert not {"test_off", "test_never"} & set(suite.noted("ran"))
    report = xml.parse(suite.root / "report.xml").getroot()
    assert (report.get("tests"), report.get("failures")) == ("7", "1")


def test_a_retry_runs_only_what_failed_in_a_new_process(suite):
    suite.use_pytest(retry={"times": 1})
    define(suite, "t.py", a="pass", b="assert open(os.environ['S'] + '/ran').read().count('test_b') == 2")
    suite.stage("CPU-X", "t.py")
    result = suite.run()
    assert (result.outcomes, result.cases("t.py")) == ({"t.py": "flaky"}, {"test_a": "passed", "test_b": "flaky"})
    assert (suite.noted("ran"), processes(suite)) == (["test_a", "test_b", "test_b"], [0, 0, 1])


def test_a_process_leaked_by_a_pytest_test_is_ended(suite):
    leak = "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    a, b = define(suite, "t.py", a=leak, b="pass")
    suite.stage("CPU-X", a, b)
    result = suite.run("-j", 1)
    pid = result.log(a).split()[0]
    assert f"sleep 600 (pid {pid})" in result.err and not is_running(pid)


def test_a_crash_at_exit_is_not_a_pass(suite):
    suite.stage("CPU-X", *define(suite, "t.py", a="import atexit; atexit.register(os.abort)"))
    assert "signal SIGABRT after this test" in suite.run(code=1).tests["t.py::test_a"]["reason"]


def test_a_signal_ends_the_worker(suite):
    suite.stage("CPU-X", *define(suite, "t.py", a="time.sleep(600)", b="pass"))
    process = suite.start("run", "--json", "-j", 1)
    pid = suite.await_note("pids")
    process.send_signal(signal.SIGINT)
    assert list(suite.finish(process).outcomes.values()) == ["cancelled", "not_run"]
    assert not is_running(pid)


def test_a_worker_keeps_its_gpus_until_a_test_needs_more_of_them(suite):
    show = "print(os.environ['CUDA_VISIBLE_DEVICES'])"
    suite.stage("H100-X", *define(suite, "narrow.py", **{f"n{n}": show for n in range(6)}))
    suite.stage("H100-2_GPUs-X", *define(suite, "wide.py", w1=show, w2=show))
    result = suite.run("--add-multi-gpu-test", "--inventory", suite.inventory(2))
    for name, test in result.tests.items():
        assert ",".join(map(str, test["attempts"][0]["gpus"])) in result.log(name).split()
    assert len(set(processes(suite))) <= 3


def test_a_missing_pytest_fails_every_entry(project):
    project.config(runners=[{"match": "*", "kind": "pytest", "command": ["true"]}])
    project.write("t.py", "def test_a(): pass")
    project.stage("CPU-X", "t.py::test_a XFAIL", "t.py")
    assert set(project.run(code=1).outcomes.values()) == {"failed"}


def test_runners_serve_a_project_shaped_like_tensorrt_llm(project):
    def runner(match, folder, *words, **keys):
        return {"match": match, "kind": "pytest", "dir": folder, "command": [PYTHON, "-m", "pytest", *words], **keys}

    project.config(runners=[runner("unittest/*", "tests", "-m", "cpu_only", stages="CPU-*"),
                            runner("unittest/*", "tests", "-m", "not cpu_only"),
                            runner("*", "tests/integration/defs", "--test-list={list}")])
    project.write("tests/integration/defs/conftest.py", """
        def pytest_addoption(parser): parser.addoption("--test-list")
        def pytest_generate_tests(metafunc):
            if "case" in metafunc.fixturenames:
                lines = open(metafunc.config.getoption("test_list")).read().replace(" TIMEOUT (9)", "").splitlines()
                metafunc.parametrize("case", [line.partition("[")[2][:-1] for line in lines if "[" in line])""")
    project.write("tests/integration/defs/perf/test_perf.py", "def test_perf(case): assert 'len:' in case")
    project.write("tests/unittest/core/test_a.py", """
        import pytest
        @pytest.mark.cpu_only
        def test_host(): pass
        def test_device(): pass""")
    project.stage("CPU-Generic", "unittest/core")
    project.stage("H100-PyTorch", "unittest/core -k test_", "perf/test_perf.py::test_perf[m-len:128,64] TIMEOUT (9)")
    result = project.run("--inventory", project.inventory(1))
    assert result.cases("unittest/core") == {"test_host": "passed"}
    assert result.cases("unittest/core -k test_") == {"test_device": "passed"}


def test_cases_that_share_an_id_all_run(suite):
    suite.write("tests/t.py", """
        import pytest
        @pytest.mark.parametrize("q", ["7b-fp8", "fp8"])
        @pytest.mark.parametrize("m", ["llama", "llama-7b"])
        def test_x(m, q): assert (m, q) != ("llama-7b", "fp8")""")
    suite.stage("CPU-X", "t.py", "t.py::test_x[llama-7b-fp8]")
    result = suite.run(code=1)
    assert set(result.outcomes.values()) == {"failed"} and len(result.cases("t.py")) == 4


def test_an_entrys_marker_expression_overrides_addopts_as_in_pytest(suite):
    suite.write("tests/pytest.ini", "[pytest]\nmarkers = slow\naddopts = -m 'not slow'\n")
    suite.write("tests/t.py", "import pytest\ndef test_a(): pass\n@pytest.mark.slow\ndef test_b(): assert 0")
    suite.stage("CPU-X", "t.py", "t.py -m slow")
    result = suite.run(code=1)
    assert (result.cases("t.py"), result.cases("t.py -m slow")) == ({"test_a": "passed"}, {"test_b": "failed"})


def test_a_shared_fixtures_failure_is_not_hidden_by_retry_xfail_or_reuse(suite):
    suite.use_pytest(retry={"times": 1})
    suite.write("tests/t.py", """
        import pytest
        @pytest.fixture(scope="session")
        def pool():
            taken = []
            yield taken
            assert not taken
        def test_a(pool): pool.append(1)
        def test_b(pool): pass""")
    suite.stage("CPU-X", "t.py::test_a", "t.py::test_b")
    suite.commit()
    suite.run("-j", 1, code=1)
    assert "reused" not in suite.run("-j", 1, "--reuse-test", code=1).outcomes.values()
    suite.stage("CPU-X", "t.py::test_a", "t.py::test_b XFAIL")
    assert suite.run("-j", 1, code=1).outcomes["t.py::test_b"] == "failed"


def test_xfail_does_not_excuse_a_hang_beside_a_failure(suite):
    define(suite, "t.py", a="assert 0", b="time.sleep(600)")
    suite.stage("CPU-X", "t.py XFAIL", timeout_s=6)
    assert suite.run(code=1).outcomes == {"t.py": "timeout"}


def test_a_session_that_never_finishes_is_not_a_pass(suite):
    suite.write("tests/conftest.py", "import time\ndef pytest_sessionfinish(): time.sleep(600)")
    suite.stage("CPU-X", *define(suite, "t.py", a="pass"), timeout_s=6)
    assert "session did not finish" in suite.run(code=1).tests["t.py::test_a"]["reason"]


def test_a_test_may_patch_what_the_plugin_uses(suite):
    suite.write("tests/t.py", """
        def test_a(monkeypatch):
            for name in ("os.getpid", "socket.socket.sendall", "json.dumps"):
                monkeypatch.setattr(name, lambda *words, **keys: 1234)""")
    suite.stage("CPU-X", "t.py::test_a", "t.py")
    suite.run("-j", 1)
