"""What the commands that run no test print, held to the files in tests/golden/commands."""

import json
import re

import pytest

from golden import Transcript, make_repeatable
from harness import H100

WAIVES = "waives/waives.txt"


@pytest.fixture
def say(project):
    return Transcript(make_repeatable(project))


@pytest.fixture
def engine(project, say):
    """A project with every kind of stage, list and waiver."""
    project.gpus(H100, H100)
    project.write("proctor.yml", """\
        project: engine
        runners:
          - {match: "*.py*", kind: pytest, dir: tests}
          - {match: "kernels/*", kind: catch2, dir: build}
        changes:
          multi_gpu: ["src/comm/*"]
          add: [{paths: ["src/perf/*"], stages: ["*Post-Merge*"]}]
          only: [{paths: ["docs/*"], keep: ["CPU-Build"]}]
    """)
    project.write("stages/ci.yml", """\
        stages:
          - {name: CPU-Build, run: [make, all]}
          - {name: H100-PyTorch, list: l0, shards: 2, needs: [CPU-Build]}
          - {name: B200-CPP, list: l0, timeout_s: 90}
          - {name: AnyGPU-Smoke, gpu: "*", list: smoke}
          - {name: DGX_H100-4_GPUs-PyTorch, list: l0}
          - {name: GB200-8_GPUs-2_Nodes-PyTorch-Post-Merge, list: l0}
          - {name: H100-OnDemand-Soak, list: smoke}
          - {name: A10-Old, list: smoke, disabled: no such machines}
    """)
    project.write("test_lists/l0.yml", """\
        version: 0.0.1
        l0:
        - condition:
            terms: {stage: pre_merge, backend: pytorch}
            ranges: {system_gpu_count: {lte: 1}}
          tests:
          - test_attention.py::test_prefill[fp8] TIMEOUT (20)
          - test_attention.py::test_decode ISOLATION
          - test_norm.py -k "not slow"
        - condition:
            terms: {backend: cpp}
            wildcards: {gpu: ["*b200*"]}
          tests:
          - kernels/gemm::small tiles
        - condition:
            ranges: {system_gpu_count: {gte: 4}}
          tests:
          - test_comm.py::test_allreduce
    """)
    project.write("test_lists/smoke.txt", "# Quick checks.\n./check --quick\n./check --memory\n")
    project.write("test_lists/durations.json", json.dumps({
        "test_attention.py::test_prefill[fp8]": 90, "test_attention.py::test_decode": 12.5,
        "test_comm.py::test_allreduce": 4000, "./check --quick": 0.25}))
    project.write(WAIVES, """\
        full:sm90/./check --memory SKIP (https://bugs.example/812) # owner=@kernels expires=2999-01-01
        test_attention.py::test_decode XFAIL (bug 7) # expires=2020-06-01
        full:DGX_H100/test_comm.py::test_allreduce UNSTABLE (slow links)
        test_norm.py::test_wide SKIP
    """)
    project.commit()
    return project


def test_the_help_of_every_command(say):
    manual = say.project.proctor("manual").out.replace("\\&", "").replace("\\-", "-")
    commands = re.findall(r"(?m)^\.SS proctor ([a-z]+(?: [a-z]+)?)", manual)
    for command in ("", "waive", "durations", *commands):
        say(f"{command} --help".strip())
    say.assert_matches("commands/help")


def test_the_manual_and_the_completion_scripts(say):
    say.mask(re.escape(say("--version").out.split()[-1]), "<version>")
    for command in ("manual", "completion bash", "completion zsh", "completion fish"):
        say(command)
    say.assert_matches("commands/manual")


def test_plans(engine, say):
    for flags in ("", "-v", "--post-merge", "--here", "--stage-list H100-PyTorch-2", "--extra-stage '*Soak'",
                  "--gpu-type B200", "--test-backend pytorch", "--skip-test", "--add-multi-gpu-test",
                  "--only-multi-gpu-test", "--disable-multi-gpu-test", "--test '*prefill*' -v", "--list smoke -v",
                  f"--here --add-multi-gpu-test --inventory {engine.inventory(4)}"):
        say(f"plan {flags}")
    say.on_terminal("plan -v")
    say.assert_matches("commands/plan")


def test_plans_as_json_and_as_a_github_matrix(engine, say):
    for flags in ("--post-merge --json", "--here --test '*check*' --json", "--format github-matrix",
                  "--post-merge --test '*allreduce' --format github-matrix"):
        say(f"plan {flags}")
    say.assert_matches("commands/plan-json")


def test_plans_of_a_change(engine, say):
    for path in ("docs/guide.md", "src/comm/ring.cpp", "src/perf/tune.cpp"):
        say.heading(f"{path} is changed")
        changed = engine.write(path, "")
        say("plan --base main")
        changed.unlink()
    say.heading("every waiver is removed")
    engine.write(WAIVES, "")
    say("plan --base main -v")
    say("plan --base main --stage-list B200-CPP")
    say.assert_matches("commands/plan-change")


def test_stages_and_lists(engine, say):
    say.both("stages")
    say.both("list")
    say("list --context smoke")
    say("""list --context l0 --match '{"system_gpu_count": 1, "backend": "cpp", "gpu": "B200"}'""")
    say.assert_matches("commands/stages-and-list")


def test_facts(engine, say):
    of_the_host = "cpu|hostname|linux_[a-z_]+|host_mem_[a-z]+_mib"
    say.mask(rf'(?m)^({of_the_host})=.+', r"\1=<of the host>")
    say.mask(rf'("(?:{of_the_host})": )"[^"]+"', r'\1"<of the host>"')
    say.mask(r'(is_(?:aarch64|power|wsl)(?:=|": ))(?:true|false)', r"\1<true or false>")
    say.both("facts")
    say.both(f"facts --inventory {engine.inventory(1, 'Unheard Of')}")
    engine.gpus()
    say("facts")
    say.assert_matches("commands/facts")


def test_why(engine, say):
    for test in ("prefill", "check", "test_norm.py::test_wide", "test_prefil_"):
        say(f"why {test}")
    say.both("why allreduce")
    say.assert_matches("commands/why")


def test_check(engine, say):
    say.both("check")
    engine.write("test_lists/unused.txt", "./twice\n./twice\n")
    engine.write("stages/more.yml", "stages: [{name: Z9-Smoke, list: smoke}]\n")
    engine.write(WAIVES, """\
        test_attention.py::test_decod SKIP (bug 1)
        full:sm_90/./check --quick SKIP (bug 2)
        ./check --memory SKIP (bug 3) # expires=soon
        ./check --memory SKIP (bug 3) # expires=soon
        full:H200/test_comm.py::test_allreduce SKIP (bug 4)
        full:B200/test_attention.py::test_decode SKIP (see #5)
        full:B200/kernels/gemm::small tiles SKIP (bug 6)
        kernels/gemm::small tiles SKIP (bug 7)
    """)
    say.both("check")
    say("check --format github")
    say("check --fix")
    say.file(WAIVES)
    say.assert_matches("commands/check")


def test_adding_and_removing_waivers(engine, say):
    say.both("waive add '*prefill*' --on H100 --reason 'see PR #12 (hang)' --owner @kernels --dry-run")
    say("waive add './check --quick' --xfail --reason 'bug 9' --expires 2999-01-01")
    say("waive add test_norm.py::test_narrow --unstable --reason 'bug 10'")
    say("waive add test_attention.py::test_decode --reason again")
    say("waive add test_attention.py::test_decoed --reason 'bug 11'")
    say("waive add './check --memory'")
    say.both("waive remove --bug 812 --dry-run")
    say("waive remove '*allreduce'")
    say("waive remove '*prefill*'")
    say.file(WAIVES)
    say.both("waive diff")
    engine.commit()
    engine.git("checkout", "-b", "change")
    say("waive add test_comm.py::test_allreduce --on DGX_H100 --unstable --reason 'slow links'")
    engine.write(WAIVES, (engine.root / WAIVES).read_text().replace("XFAIL (bug 7)", "SKIP (bug 7)"))
    say.both("waive diff --base main")
    say.assert_matches("commands/waive-edit")


def test_listing_and_auditing_waivers(engine, say):
    # The ages have four digits until 2047, so the tables keep their widths.
    say.mask(r'\b\d{4}(?= days|d\b)|(?<="age_days": )\d{4}', "<nn>")
    say.both("waive list")
    for flags in ("--expired", "--owner @kernels", "--marker UNSTABLE", "--stage B200-CPP", "decode --unscoped"):
        say(f"waive list {flags}")
    say.both("waive audit")
    say("waive audit --max-age 30000 --format github")
    say.assert_matches("commands/waive-list")


def test_merging_waivers(project, say):
    for theirs, flags in (("a SKIP (1)\nc SKIP (3)\n", ""), ("a SKIP (5)\n", ""), ("a SKIP (5)\n", "--json")):
        project.write("base", "a SKIP (1)\nb SKIP (2)\n")
        project.write("ours", "a XFAIL (1)\nb SKIP (2)\nd SKIP (4)\n")
        project.write("theirs", theirs)
        say(f"waive merge base ours theirs --name {WAIVES} {flags}")
        say.file("ours")
    say.assert_matches("commands/waive-merge")


def add_written_files(say, *patterns):
    for pattern in patterns:
        for path in sorted(say.project.root.glob(pattern)):
            say.file(path.relative_to(say.project.root))


def test_init(project, say):
    (project.root / "proctor.yml").unlink()
    say.both("init --dry-run")
    say("init")
    add_written_files(say, "proctor.yml", "stages/*", "test_lists/*", "waives/*")
    say("init")
    project.write("suite/tests/test_a.py", "def test_one(): pass\ndef test_two(): pass\n")
    say("init suite")
    add_written_files(say, "suite/proctor.yml", "suite/stages/*", "suite/test_lists/*")
    say.assert_matches("commands/init")


def test_import(project, say):
    (project.root / "proctor.yml").unlink()
    say("import .")
    lists = "tests/integration/test_lists"
    project.write(f"{lists}/test-db/l0.yml", "version: 0.0.1\nl0: [{condition: {}, tests: [t.py::a, t.py::b]}]\n")
    project.write(f"{lists}/waives.txt", "full:A10/t.py::a SKIP (bug 1)\n")
    project.write("jenkins/L0_Test.groovy", """\
        x86TestConfigs = [
            "A10-PyTorch-1": ["a10", "l0", 1, 2],
            "A10-PyTorch-2": ["a10", "l0", 2, 2],
            "A30-CPP-1": ["a30", "l0_gone", 1, 1],
            "A30-Triton-1": ["a30", pick(), 1, 1],
        ]
        multiNodesSBSAConfigs += buildStageConfigs("GB200-8_GPUs-PyTorch", "auto:gb200", "l0", 1, 8, 2)
    """)
    project.write("jenkins/L0_MergeRequest.groovy",
                  'def getMultiGpuFileChanged(a) {\n  def related = [\n    "src/comm/",\n  ]\n}\n')
    say("import . --dry-run --json")
    say("import .")
    add_written_files(say, "proctor.yml", "stages/*")
    say("import .")
    say.assert_matches("commands/import")


def test_bad_usage(engine, say):
    for command in ("", "plna", "waive", "waive ad", "plan --stage-lst x", "plan --stage-list H100-PyTorhc",
                    "plan --gpu-type H10", "plan --test nothing", "plan --base nowhere", "plan --format xml",
                    "plan --only-multi-gpu-test --disable-multi-gpu-test", "plan --gpu-type B200 --here",
                    "plan --inventory absent.yml", "run -j 0", "run --repeat many", "run --executor cloud",
                    "run --debug", "run --reuse-test 9", "run --resume 9", "run --webhook nowhere",
                    "run --gpu-type B200 --here", "list --context l1", "list --match '{'", "why", "show", "show 9",
                    "runs", "history prefill", "flaky", "prune", "durations update", "completion csh", "serve",
                    "serve --config absent.yml", "-C absent plan"):
        say(command)
    say.assert_matches("commands/bad-usage")


def test_mistakes_in_files(project, say):
    project.write("proctor.yml", "retyr: {times: 1}\nrunners: [{match: '*', kind: pytset}]\nkeep: {runs: many}\n")
    say("plan")
    project.write("proctor.yml", "")
    project.write("stages/ci.yml", """\
        stages:
          - {name: CPU-A, list: smoek, needs: [CPU-B]}
          - {name: CPU-B, list: smoke, needs: [CPU-A], shard: 2}
          - {name: CPU-B, run: [make], list: smoke}
    """)
    project.write("test_lists/smoke.txt", "./a TIMEOUT (soon)\n./b && ./c\n")
    project.write("test_lists/broken.yml", "l0: [unclosed\n")
    project.write(WAIVES, "<<<<<<< ours\n./a SKIP\n=======\n>>>>>>> theirs\n")
    say("plan")
    say.both("check")
    project.write("server.yml", "listen: '8080'\nexector: slurm\nforge: {kind: gitlab}\nrepositories: [{name: x}]\n")
    say("serve --config server.yml")
    say.assert_matches("commands/bad-files")
