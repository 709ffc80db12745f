"""Over generated projects and random changes to them, observed reuse is never green where a fresh run is red.

PROCTOR_TEST_SEEDS=200 tries that many projects, and PROCTOR_TEST_SEEDS=17:18 only the one with that seed.
"""

import os
import random
import shutil
import subprocess
import sys

import pytest

ROUNDS = 10
SEEDS = range(*map(int, os.environ.get("PROCTOR_TEST_SEEDS", "2").split(":")))
FOLDERS = ["data/a", "data/b", "local"]  # git ignores the last
FILES = [f"{folder}/{name}" for folder in FOLDERS for name in "pqr"]
LINKS = {"links/file": FILES, "links/folder": FOLDERS}
PLACES = FILES + ["links/file", "links/folder/p", "links/folder/../a/q"]
MODULES = ["first", "second"]

READER = """
    #include <stdio.h>
    int main(int count, char** words) {
      FILE* file = fopen(words[count - 1], "r");
      return !file || fgetc(file) != 'g';
    }"""
# Like a JIT compiler, it names what it makes after the source's content, and makes it only once.
JIT = """
    made=cache/$(cksum < "$1" | tr ' ' -) || exit 1
    test -e $made || { mkdir -p cache; sed 's/^good.*/true/; s/^bad.*/false/' "$1" > $made.$$; mv $made.$$ $made; }
    exec sh $made"""
PYTHON = """
    import importlib, os, sys
    sys.path[:0] = ["override", "lib"]
    assert importlib.import_module(sys.argv[1]).GOOD
    folder = os.open(os.path.dirname(sys.argv[2]), os.O_RDONLY)
    assert os.read(os.open(os.path.basename(sys.argv[2]), os.O_RDONLY, dir_fd=folder), 4) == b"good"
"""


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    program = tmp_path_factory.mktemp("reader") / "reader"
    subprocess.run(["cc", "-static", "-x", "c", "-", "-o", program], input=READER, text=True, check=True)
    return program


class World:
    def __init__(self, project, seed, reader):
        self.project, self.random = project, random.Random(seed)
        self.log, self.undo = [], []
        pick = self.random.choice
        project.config(inputs={"observe": True})
        project.write(".gitignore", "local/\nout/\ncache/\n")
        project.script("jit", JIT)
        project.script("all_good", 'cd "$1" && for file in *; do grep -q good "$file" || exit 1; done')
        project.script("only_files", 'test -z "$(find "$1" -mindepth 1 ! -type f)"')
        project.write("check.py", PYTHON)
        shutil.copy(reader, project.root / "reader")
        for name in FILES:
            project.write(name, "good")
        for name in MODULES:
            project.write(f"lib/{name}.py", "GOOD = True")
        for name, targets in LINKS.items():
            self.put(name, ("link", "../" + targets[0]))
        kinds = [
            lambda: f"grep -q good {pick(PLACES)}",
            lambda: f"./all_good {pick(FOLDERS + ['links/folder'])}",
            lambda: f"test ! -e {pick(FOLDERS + ['links/folder'])}/new",
            lambda: f"test -w {pick(PLACES)} -a ! -x {pick(PLACES)}",
            lambda: f"./only_files {pick(FOLDERS)}",
            lambda: f"env -i ./reader {pick(PLACES)}",
            lambda: f"./jit {pick(PLACES)}",
            lambda: f"{sys.executable} -SB check.py {pick(MODULES)} {pick(PLACES)}",
        ]
        project.stage("CPU-Build", run=["sh", "-c", "rm -rf out; mkdir out; cp -R data/a/. out || true"],
                      outputs=["out"], inputs={"only": ["data/a", "data/b", "links"]})
        project.stage("CPU-Built", "./reader out/p", "./jit out/q", "./all_good out", needs=["CPU-Build"])
        project.stage("CPU-Tests", *sorted({kind() for kind in kinds * 2}))
        project.commit()

    def content(self, name):
        path = self.project.root / name
        if path.is_symlink():
            return "link", os.readlink(path)
        if path.is_dir():
            return "folder", ""
        return (path.stat().st_mode & 0o777, path.read_text()) if path.exists() else None

    def put(self, name, content):
        path = self.project.root / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content and content[0] == "link":
            path.symlink_to(content[1])
        elif content and content[0] == "folder":
            self.project.write(path / "inner", content[1])
        elif content:
            path.write_text(content[1])
            path.chmod(content[0])

    def change(self, name, content):
        self.log.append((name, content))
        self.undo.append((name, self.content(name)))
        self.put(name, content)

    def text(self):
        return 0o644, self.random.choice(["good 1", "good 2", "bad"])

    def edit(self):
        self.change(self.random.choice(FILES), self.text())

    def edit_module(self):
        name = f"{self.random.choice(['lib', 'override'])}/{self.random.choice(MODULES)}.py"
        self.change(name, (0o644, f"GOOD = {self.random.randint(0, 1)}"))

    def add(self):
        self.change(self.random.choice(FOLDERS) + "/new", self.text())

    def delete(self):
        self.change(self.random.choice(FILES), None)

    def rename(self):
        old, new = self.random.sample(FILES + ["data/a/new", "local/new"], 2)
        content = self.content(old)
        self.change(old, None)
        self.change(new, content)

    def make_executable(self):
        self.change(self.random.choice(FILES), (0o755, "good"))

    def turn_link(self):
        name = self.random.choice(list(LINKS))
        self.change(name, ("link", "../" + self.random.choice(LINKS[name])))

    def replace_by_link(self):
        name, target = self.random.sample(FILES[:6], 2)
        self.change(name, ("link", str(self.project.root / target)))

    def replace_by_folder(self):
        self.change(self.random.choice(FILES), ("folder", ""))

    def spoil_cache(self):
        made = sorted(self.project.root.glob("cache/*"))
        if made:
            self.change(f"cache/{self.random.choice(made).name}", (0o644, "false"))

    def clear_cache(self):
        self.log.append("clear the cache")
        shutil.rmtree(self.project.root / "cache", ignore_errors=True)

    def revert(self):
        self.log.append("revert")
        while self.undo:
            self.put(*self.undo.pop())

    def run(self, *words, **env):
        started = self.project.start("run", "--json", "--disable-fail-fast", "-j", 1, *words, **env)
        result = self.project.finish(started)
        assert result.code in (0, 1), (self.log, result)
        return result.tests


@pytest.mark.parametrize("seed", SEEDS)
def test_observed_reuse_is_never_green_where_a_fresh_run_is_red(project, reader, seed):
    world = World(project, seed, reader)
    changes = [world.edit] * 3 + [world.revert] * 2 + [
        world.edit_module, world.add, world.delete, world.rename, world.make_executable, world.turn_link,
        world.turn_link, world.replace_by_link, world.replace_by_folder, world.spoil_cache, world.clear_cache]
    whole_inputs = {test["fingerprint"] for test in world.run().values()}
    reused_on_new_inputs = red = 0
    for _ in range(ROUNDS):
        for change in world.random.choices(changes, k=2):
            change()
        with_reuse = world.run("--reuse-test")
        # The fresh run has a store of its own, so that it teaches the other nothing.
        fresh = world.run(PROCTOR_STATE=str(project.scratch / "fresh"))
        for name, test in with_reuse.items():
            assert (test["outcome"] == "failed") == (fresh[name]["outcome"] == "failed"), (name, world.log)
            red += test["outcome"] == "failed"
            reused_on_new_inputs += test["outcome"] == "reused" and test["fingerprint"] not in whole_inputs
        whole_inputs |= {test["fingerprint"] for test in with_reuse.values()}
    print(f"{red} failures, and {reused_on_new_inputs} results reused on new inputs")
    assert red > 0 and reused_on_new_inputs > ROUNDS, world.log
