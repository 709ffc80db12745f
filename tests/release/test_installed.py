import json
import re
import shlex
import subprocess

import pytest

from harness import BUILD, ROOT

SUITE = "lib/proctor/gpu-suite"
VERSION = re.search(r"project\(proctor VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
ON_A_GPU = """echo 'gpus: [{name: NVIDIA A10}]' >"$HOME/gpus.yml"
CUDA_VISIBLE_DEVICES=0 proctor run --json --inventory "$HOME/gpus.yml" --stage-list AnyGPU-Kernels --test '*::rmsnorm'
"""


def results(done):
    return {test["id"]: test for stage in json.loads(done.stdout)["stages"] for test in stage["tests"]}


def in_place(prefix):
    return f'export PROCTOR_STATE="$HOME/state"; cd {shlex.quote(str(prefix / SUITE))}\n'


def test_a_new_project_checks_and_runs(prefix, new_user):
    assert new_user("command -v proctor; proctor --version").stdout == f"{prefix}/bin/proctor\nproctor {VERSION}\n"
    run = new_user("mkdir new; cd new; proctor init >&2; proctor check >&2; proctor run --here --json")
    assert {test["outcome"] for test in results(run).values()} == {"passed"}


def test_the_gpu_suite_runs_where_it_is_installed(prefix, new_user):
    new_user(in_place(prefix) + "! touch probe && proctor check --strict")
    tests = results(new_user(in_place(prefix) + "proctor run --here --json"))
    listed = re.findall(r"kernels/emulated::\w+", (ROOT / "test_lists/emulated.yml").read_text())
    assert list(tests) == listed and {test["outcome"] for test in tests.values()} <= {"passed", "skipped"}
    assert tests["kernels/emulated::rmsnorm"]["outcome"] == "passed"
    assert "PROCTOR_STATE" in new_user(in_place(prefix) + "PROCTOR_STATE= proctor run --here", code=3).stderr


def test_the_suite_has_the_binaries_that_the_build_had(prefix, new_user):
    built = [name for name in ["acceptance", "emulated", "gpu", "nccl"] if (BUILD / "kernels" / name).exists()]
    assert sorted(path.name for path in (prefix / SUITE / "build/kernels").iterdir()) == built
    for name in built:
        new_user(in_place(prefix) + f"build/kernels/{name} --help")
    if "gpu" in built:
        assert new_user(in_place(prefix) + "./build.sh").stdout == "The GPU tests are installed built.\n"
        assert "SKIPPED: no GPU was granted" in new_user(in_place(prefix) + "build/kernels/gpu rmsnorm", code=77).stdout


def test_a_suite_without_cuda_says_how_to_get_its_gpu_tests(prefix, new_user):
    new_user(f"cp -r {shlex.quote(str(prefix / SUITE))} suite; chmod -R u+w suite; rm -f suite/build/kernels/gpu")
    new_user("chmod -R a-w suite")
    step, test = results(new_user('export PROCTOR_STATE="$HOME/state"; cd suite\n' + ON_A_GPU, code=1)).values()
    assert "run the suite in a copy" in step["log_tail"] and test["outcome"] == "not_run"
    # The real cmake would take minutes, or find no toolkit.
    stand_in = "mkdir bin; printf '#!/bin/sh\\necho cmake $*; exit 1' >bin/cmake; chmod +x bin/cmake"
    copy = f'{stand_in}; chmod -R u+w suite; PATH="$HOME/bin:$PATH"; cd suite\n'
    step, test = results(new_user(copy + ON_A_GPU, code=1)).values()
    assert "cmake -S kernels -B build/kernels -DPROCTOR_CUDA=ON" in step["log_tail"] and test["outcome"] == "not_run"


@pytest.mark.parametrize(
    "source, place",
    [
        ("docs", "share/doc/proctor/docs"),
        ("examples", "share/doc/proctor/examples"),
        ("schemas", "share/proctor/schemas"),
        ("kernels", f"{SUITE}/kernels"),
    ],
)
def test_folders_are_installed_whole(prefix, source, place):
    def files(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    assert files(prefix / place) == files(ROOT / source) != {}


def test_the_manual_and_completions_are_the_binarys_own(prefix, new_user):
    for words, place in [
        ("manual", "man/man1/proctor.1"),
        ("completion bash", "bash-completion/completions/proctor"),
        ("completion zsh", "zsh/site-functions/_proctor"),
        ("completion zsh", "zsh/vendor-completions/_proctor"),
        ("completion fish", "fish/vendor_completions.d/proctor.fish"),
    ]:
        assert (prefix / "share" / place).read_text() == new_user(f"proctor {words}").stdout != ""


def test_every_user_can_read_it_and_nothing_names_the_checkout(prefix):
    for path in [prefix, *prefix.rglob("*")]:
        assert path.stat().st_mode & 0o004, path
        content = path.read_bytes() if path.is_file() else b""
        assert content.startswith(b"\x7fELF") or f"{ROOT}/".encode() not in content, path


def test_units_name_the_installed_binary(unpacked, installed):
    for prefix, program in [(unpacked, "/usr/bin/proctor"), (installed, f"{installed}/bin/proctor")]:
        units = {unit.name: unit.read_text() for unit in ROOT.glob("packaging/*.service")}
        expected = {name: text.replace("=/usr/bin/proctor", f"={program}") for name, text in units.items()}
        assert {unit.name: unit.read_text() for unit in prefix.glob("lib/systemd/system/*")} == expected


def output_of(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def test_the_package_depends_on_its_libraries(package, unpacked):
    assert output_of("dpkg-deb", "--field", package, "Version") == VERSION + "\n"
    depends = {item.split()[0] for item in output_of("dpkg-deb", "--field", package, "Depends").split(",")}
    libraries = re.findall(r"NEEDED\s+(\S+)", output_of("objdump", "-p", unpacked / "bin/proctor"))
    assert libraries and "git" in depends
    assert output_of("dpkg-deb", "--field", package, "Recommends") == "git-lfs\n"
    for library in libraries:
        owners = {line.partition(":")[0] for line in output_of("dpkg-query", "-S", f"*/{library}").splitlines()}
        assert owners & depends, library
    assert not re.search("cuda|nccl", " ".join(libraries))


def test_the_agent_needs_no_other_file(prefix, new_user):
    assert new_user("proctor-agent --version").stdout.startswith(f"proctor-agent {VERSION} ")
    if "PROCTOR_STATIC_AGENT:BOOL=OFF" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("this build links the agent dynamically")
    assert not re.search("NEEDED|INTERP", output_of("objdump", "-p", prefix / "bin/proctor-agent"))
    # Even in a static program, the name service and `recode` load shared libraries. The package has no symbols.
    symbols = output_of("nm", "--demangle", BUILD / "proctor-agent")
    assert "proctor::spawn" in symbols
    assert re.findall(r"\b(?:proctor::recode|getaddrinfo|gethostby|getpw(?:nam|uid)|getgr(?:nam|gid))", symbols) == []


def test_the_package_starts_and_enables_nothing(package, unpacked, tmp_path):
    output_of("dpkg-deb", "--control", package, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["control", "md5sums"]
    assert [path.name for path in unpacked.parent.iterdir()] == ["usr"]
