"""What each test process gets: a slot, a port, a hash seed, and folders for scratch files and artifacts."""

import json
import re
import sys
from pathlib import Path
from urllib.parse import unquote

SHOW = "sh -c 'echo $PROCTOR_SLOT $MASTER_PORT $PYTHONHASHSEED $PROCTOR_SCRATCH $PROCTOR_OUTPUT >> $S/seen{}'"


def artifacts(result, test, attempt=-1):
    attempt = result.tests[test]["attempts"][attempt]
    folder = attempt["log"].removesuffix(".log") + ".artifacts/"
    return {path.removeprefix(folder): Path(path).read_text() for path in attempt.get("artifacts", [])}


def test_live_processes_have_their_own_slot_port_and_folders(project):
    wait = "; until [ $(wc -l < $S/seen) = 3 ]; do sleep 0.02; done"
    project.stage("CPU-A", *(f"{SHOW.format(wait)} {n}" for n in range(3)))
    project.run("-j3")
    slots, ports, seeds, scratches, outputs = zip(*(line.split() for line in project.noted("seen")))
    assert sorted(slots) == ["0", "1", "2"]
    assert set(seeds) == {"0"}
    assert len(set(ports)) == 3 and len(set(scratches + outputs)) == 6
    assert not any(Path(folder).exists() for folder in scratches + outputs)


def test_the_scratch_folder_starts_empty_and_is_deleted_with_what_it_holds(project):
    project.script("fill.sh", """
        [ -z "$(ls -A $PROCTOR_SCRATCH)" ] || exit 1
        mkdir -p $PROCTOR_SCRATCH/a/b && touch $PROCTOR_SCRATCH/a/b/c && chmod 500 $PROCTOR_SCRATCH/a/b
        ln -s $S $PROCTOR_SCRATCH/link; echo $PROCTOR_SCRATCH >> $S/seen""")
    project.stage("CPU-A", "./fill.sh 1", "./fill.sh 2")
    project.run("-j1")
    assert [Path(folder).exists() for folder in project.noted("seen")] == [False, False]


def test_a_value_that_the_user_has_set_wins(project):
    own = project.scratch / "own"
    own.mkdir()
    project.stage("CPU-A", SHOW.format(""), env={"MASTER_PORT": "1234", "PROCTOR_SCRATCH": str(own)})
    project.run(PYTHONHASHSEED="7")
    assert project.noted("seen")[0].split()[1:4] == ["1234", "7", str(own)]
    assert own.exists()


def test_a_port_that_is_in_use_is_not_handed_out_again(project):
    project.write("serve.py", """
        import os, socket
        server = socket.create_server(("", int(os.environ["MASTER_PORT"])))
        client = socket.create_connection(("127.0.0.1", server.getsockname()[1]))
        server.accept()[0].close()
        with socket.socket() as plain:
            print(os.environ["MASTER_PORT"], file=open(os.environ["S"] + "/ports", "a"))
    """)
    project.stage("CPU-A", f"{sys.executable} serve.py 1", f"{sys.executable} serve.py 2")
    project.run("-j1")
    assert len(set(project.noted("ports"))) == 2


def test_placeholders_are_filled_in_only_where_the_runner_wrote_them(project):
    script = 'echo "$1 $2 $3 $WHERE $PYTHONPATH ${output}" > $S/seen; echo $PROCTOR_OUTPUT $PROCTOR_SCRATCH >> $S/seen'
    project.config(runners=[{"match": "*", "kind": "command", "command": ["sh", "-c", script, "sh", "--out={output}"],
                             "env": {"WHERE": "{scratch}/w", "PYTHONPATH": "{root}/lib"}}])
    project.stage("CPU-A", "{output} {root}")
    project.run(PYTHONPATH="/inherited", output="shell")
    words, (output, scratch) = (line.split() for line in project.noted("seen"))
    assert words == [f"--out={output}", "{output}", "{root}", f"{scratch}/w", f"{project.root}/lib:/inherited", "shell"]


def test_output_files_are_kept_as_artifacts_without_links_or_secrets(project):
    project.script("make.sh", """
        cd $PROCTOR_OUTPUT; mkdir deep; echo "token $MY_TOKEN" > 'deep/a b.txt'; echo 1 > top.csv
        ln -s /etc/passwd link; ln -s /etc folder; mkfifo pipe; exit 1""")
    project.stage("CPU-A", "./make.sh", "true")
    page = project.scratch / "report.html"
    result = project.run("--html", page, code=1, MY_TOKEN="abc123def456ghi")
    assert artifacts(result, "./make.sh") == {"deep/a b.txt": "token ***\n", "top.csv": "1\n"}
    assert artifacts(result, "true") == {}
    links = re.findall(r'href="([^"]*\.artifacts[^"]*)"', page.read_text().replace("&#x2F;", "/"))
    assert [(page.parent / unquote(link)).read_text() for link in links] == ["token ***\n", "1\n"]
    assert json.loads(project.proctor("show", "--json").out)["stages"] == result.json["stages"]


def test_each_test_of_one_pytest_process_gets_the_files_that_it_wrote(project):
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os, pathlib
        out = pathlib.Path(os.environ["PROCTOR_OUTPUT"])
        def test_1(): (out / "same").write_text("first"); (out / "one").write_text("1")
        def test_2(): (out / "same").write_text("second")
        def test_3(): assert (out / "one").exists()
    """)
    project.stage("CPU-A", *(f"test_a.py::test_{n}" for n in (1, 2, 3)))
    result = project.run()
    assert [artifacts(result, f"test_a.py::test_{n}") for n in (1, 2, 3)] == [
        {"same": "first", "one": "1"}, {"same": "second"}, {}]


def test_artifacts_are_pruned_with_their_logs(project):
    project.stage("CPU-A", "sh -c 'echo 1 > $PROCTOR_OUTPUT/a'")
    kept = Path(project.run().tests["sh -c 'echo 1 > $PROCTOR_OUTPUT/a'"]["attempts"][0]["artifacts"][0])
    project.run()
    assert kept.exists()
    project.proctor("prune", "--keep-logs", "1")
    assert not kept.parent.parent.exists()


def test_the_server_offers_artifacts_as_downloads_and_nothing_beside_them(project, bot):
    project.script("make", "mkdir $PROCTOR_OUTPUT/d; echo '<script>' > \"$PROCTOR_OUTPUT/d/a #1.html\"")
    project.stage("CPU-One", "./make")
    bot.server.config.update(pages="public")
    bot.open().say("/bot run")
    page = bot.server.request("/runs/1").text.replace("&#x2F;", "/")
    folder, name = re.search(r'href="(/runs/1/logs/[^"]+\.artifacts)/([^"]+)"', page).groups()
    file = bot.server.request(f"{folder}/{name}")
    assert (file.text, file.headers["Content-Type"]) == ("<script>\n", "application/octet-stream")
    for path in ("d", "../.alive", "..%2F.alive"):
        assert bot.server.request(f"{folder}/{path}").status == 404
