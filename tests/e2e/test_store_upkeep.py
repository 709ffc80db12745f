"""Pruning, deleted logs, network file systems, shared files, and input at the limits."""

import json
import os
import shutil
import subprocess

import pytest

from harness import PROCTOR, ROOT
from store_files import connect, return_to_version_3


def store_bytes(project):
    return sum(path.stat().st_size for path in project.root.glob(".proctor/store.db*"))


def make_runs(project, count):
    project.stage("CPU-X", *[f"true {n}" for n in range(100)])
    for _ in range(count):
        project.run()


@pytest.mark.parametrize("is_old", [False, True], ids=["new", "upgraded"])
def test_results_are_small_and_pruning_gives_their_space_back(project, is_old):
    make_runs(project, 1)
    first = store_bytes(project)
    make_runs(project, 3)
    grown = store_bytes(project)
    assert grown - first < 3 * 100 * 500
    if is_old:
        return_to_version_3(project)
        with connect(project) as store:
            store.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    project.proctor("prune", "--keep", 1)
    assert store_bytes(project) < first + (grown - first) / 2
    assert len(project.proctor("show", "--json").outcomes) == 100


@pytest.mark.parametrize("is_old", [False, True], ids=["new", "too full to upgrade"])
def test_pruning_works_on_a_full_disk(project, is_old):
    disk = project.scratch / "disk"
    disk.mkdir()
    mount = f"mount -t tmpfs -o size=4m tmpfs {disk}"
    alone = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if subprocess.run([*alone, mount], capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a small disk")
    count = 12 if is_old else 4
    make_runs(project, count)
    if is_old:
        return_to_version_3(project)
        with connect(project) as store:
            store.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    script = f"""{mount}; cp -r .proctor/. {disk}; cat /dev/zero >{disk}/filler || true
        {PROCTOR} prune --keep 1; {PROCTOR} runs --json >$S/runs; stat -f -c %a {disk} >$S/free"""
    done = subprocess.run([*alone, script], cwd=project.root, env={**project.env, "PROCTOR_STATE": str(disk)},
                          capture_output=True, text=True)
    assert done.returncode == 0 and f"Deleted {count - 1} runs" in done.stdout, done
    assert len(json.loads((project.scratch / "runs").read_text())["runs"]) == 1 and int(project.noted("free")[0]) > 0


def test_deleting_the_logs_does_not_harm_a_run(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os, pathlib, time
        def test_waits():
            pathlib.Path(os.environ["S"], "started").write_text("yes")
            while not os.path.exists(os.environ["S"] + "/go"):
                time.sleep(0.01)
            pathlib.Path(os.environ["PROCTOR_OUTPUT"], "kept").write_text("yes")
    """)
    project.write("tests/test_b.py", "def test_later(): pass")
    project.stage("CPU-A", "test_a.py")
    project.stage("CPU-B", "test_b.py", needs=["CPU-A"])
    process = project.start("run", "--json")
    project.await_note("started")
    shutil.rmtree(project.root / ".proctor/runs")
    assert project.proctor("runs", "--json").json["runs"][0]["verdict"] == "running"
    (project.scratch / "go").touch()
    result = project.finish(process)
    assert result.code == 0 and len(result.tests["test_b.py"]["attempts"]) == 1, result
    assert project.proctor("show", "--json").json == result.json
    assert not list(project.root.glob(".proctor/.exchange*"))


@pytest.fixture(scope="session")
def like_nfs(tmp_path_factory):
    library = tmp_path_factory.mktemp("nfs") / "like_nfs.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, ROOT / "tests/e2e/samples/like_nfs.c"], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def test_a_checkout_on_nfs_works_and_its_store_has_no_shared_memory(project, like_nfs):
    project.script("look", "ls .proctor >$S/files")
    project.stage("CPU-X", "./look", "true")
    project.run()
    assert "store.db-shm" in project.noted("files")
    project.env.update(like_nfs)
    project.run()
    assert "store.db-shm" not in project.noted("files")
    assert project.proctor("plan", "--json").json["stages"][0]["tests"][0]["estimate_s"]
    for test in ("true", "./look"):
        project.proctor("waive", "add", test, "--reason", "bug 1")
    project.proctor("durations", "update")
    project.proctor("prune", "--keep", 1)


def test_a_store_on_nfs_is_refused_while_another_process_uses_its_write_ahead_log(project, like_nfs):
    project.stage("CPU-X", "true")
    project.run()
    with connect(project) as other:
        other.execute("SELECT * FROM runs").fetchall()
        assert "another process is using its write-ahead log" in project.proctor("runs", code=2, **like_nfs).err
    project.env.update(like_nfs)
    runs = [project.start("run") for _ in range(3)]
    assert [project.finish(run).code for run in runs] == [0] * 3


@pytest.mark.parametrize("share", ["path", "symbolic link", "hard link", "nfs"])
def test_projects_that_share_a_waive_file_lose_no_edit(project, like_nfs, share):
    project.stage("CPU-X", *[f"true {n}" for n in range(12)])
    other = shutil.copytree(project.root, project.scratch / "other")
    shared = project.write("waives/waives.txt", "")
    if share.endswith("link"):
        (other / "waives").mkdir()
        (os.link if share == "hard link" else os.symlink)(shared, other / "waives/waives.txt")
    else:
        (other / "proctor.yml").write_text(f"waives: {shared}")
    project.env.update(like_nfs if share == "nfs" else {})
    adds = [project.start("waive", "add", f"true {n}", "--reason", "bug 1", cwd=other if n % 2 else None)
            for n in range(12)]
    assert [project.finish(add).code for add in adds] == [0] * 12
    assert len(shared.read_text().splitlines()) == 12


@pytest.mark.parametrize("path", ["proctor.yml", "test_lists/f.txt", "stages/f.yml", "waives/waives.txt"])
def test_a_named_pipe_is_refused(project, path):
    project.stage("CPU-X", "true")
    project.write(path, "").unlink()
    os.mkfifo(project.root / path)
    for words in (["plan"], ["waive", "add", "true", "--reason", "bug 1"], ["durations", "update"]):
        assert f"{path}: error: cannot be read: it is a named pipe" in project.proctor(*words, code=2).err


def test_a_device_is_refused_but_standard_input_is_read(project):
    project.stage("CPU-X", "true")
    ran = project.run().out
    assert project.finish(project.start("show", "/dev/stdin"), typed=ran).code == 0
    (project.root / "test_lists/zero.txt").symlink_to("/dev/zero")
    assert "it is a device" in project.proctor("plan", code=2).err


def stages(*definitions):
    return {"stages/big.yml": json.dumps({"stages": [{"list": "CPU-X", **keys} for keys in definitions]})}


TOO_MUCH = {
    "1 million here": stages({"name": "CPU-A", "shards": 2000}, {"name": "CPU-B", "shards": 2000, "needs": ["CPU-A"]}),
    "200 bytes": stages({"name": "CPU-" + "x" * 50_000, "shards": 99_000}),
    "500,000 lines": {"test_lists/big.txt": "\n" * 500_001},
    "250,000 planned tests": {**stages(*[{"name": f"CPU-S{n}x"} for n in range(300)]),
                              "test_lists/CPU-X.txt": "".join(f"true {n}\n" for n in range(1000))},
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_input_that_would_not_fit_in_memory_is_refused(project, limit):
    project.stage("CPU-X", "true")
    for name, text in TOO_MUCH[limit].items():
        project.write(name, text)
    for command in ("plan", "check"):
        result = project.finish(project.start(command))
        assert result.code in (1, 2) and f"limit of {limit}" in result.out + result.err, result
