"""`make install` and `make deb`, and what they give: pages, completion, the unit, the programs."""

import os
import pty
import re
import select
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import free_port, wait_until
from harness.broker import BUILD, ROOT
from harness.clients import run
from harness.ports import free_ports
from harness.process import Process

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
MAKE_TIMEOUT_S = 600


def make(*arguments):
    command = ["env", "-u", "MAKEFLAGS", "make", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}"]
    run(*command, *arguments, timeout_s=MAKE_TIMEOUT_S)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="module")
def options_by_command():
    """What --help says, which the pages and the completion must agree with."""
    names = re.findall(r"^  (\S+(?: \S+)?)  ", run(BUILD / "odradek").stdout, re.M)
    commands = [f"odradek {name}" for name in names] + ["odradek-broker"]
    assert {"odradek check", "odradek topic create"} < set(commands)
    helps = {name: run(*f"{BUILD}/{name} --help".split()).stdout for name in commands}
    return {
        name: set(re.findall(r"^  (?:-\w, |    )(--\S+)", text, re.M))
        for name, text in helps.items()
    }


def test_destdir_stages_and_the_settings_outlive_install_and_uninstall(tmp_path):
    staged = tmp_path / "a stage"
    where = ["PREFIX=/usr", f"DESTDIR={staged}"]
    make("install", *where)
    unit = (staged / "usr/lib/systemd/system/odradek.service").read_text()
    assert "\nExecStart=/usr/bin/odradek-broker /etc/odradek/server.properties\n" in unit
    settings = staged / "etc/odradek/server.properties"
    settings.write_text("broker.id=7\n")

    make("install", *where)
    make("uninstall", *where)

    assert files_under(staged) == {"etc/odradek/server.properties"}
    assert settings.read_text() == "broker.id=7\n"


def test_the_pages_are_sound_and_name_every_option(prefix, options_by_command):
    pages = sorted(prefix.glob("share/man/*/*"))
    complaints = run("mandoc", "-Tlint", "-Wwarning", *pages, check=False).stdout.splitlines()
    assert [line for line in complaints if "missing date" not in line] == []
    broker, tool, settings = (
        re.sub(".\b", "", run("mandoc", "-Tascii", page).stdout) for page in pages
    )

    for command, options in options_by_command.items():
        name = command.partition(" ")[2]
        text = tool.partition(f"\n   {name}")[2].partition("Example:")[0] if name else broker
        assert options <= set(text.split()), command
    assert re.search(r"min\.insync\.replicas\s.*?Default: 1\.", settings, re.S)


def test_systemd_accepts_the_unit_and_finds_it_confined(prefix):
    unit = prefix / "lib/systemd/system/odradek.service"

    verified = run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)

    assert "odradek" not in verified.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def bash_offers(prefix, line):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _odradek "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    words = line.split(" ")
    completion = prefix / "share/bash-completion/completions" / words[0]
    return set(run("bash", "-c", script, "bash", completion, *words).stdout.split())


def test_bash_completes_commands_options_and_files(prefix, options_by_command):
    for command, options in options_by_command.items():
        assert bash_offers(prefix, f"{command} --") == options
        assert " " not in command or command.split()[-1] in bash_offers(prefix, command[:-1])
    assert bash_offers(prefix, "odradek t") == {"topic", "txn"}
    assert bash_offers(prefix, "odradek status -z ") == set()
    for line in "odradek check", "odradek local --dir", "odradek-broker":
        assert bash_offers(prefix, f"{line} {prefix}/b") == {f"{prefix}/bin"}


def test_zsh_completes_commands_options_and_files(prefix, cleanup):
    ours, theirs = pty.openpty()
    cleanup.callback(os.close, ours)
    shell = subprocess.Popen(
        ["setsid", "--ctty", "zsh", "-f"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=prefix,
        env={**os.environ, "TERM": "dumb"},
    )
    os.close(theirs)
    cleanup.callback(shell.wait)
    cleanup.callback(shell.kill)
    shown = bytearray()

    def answer_to(keys):
        def answered():
            while select.select([ours], [], [], 0)[0]:
                shown.extend(os.read(ours, 4096))
            return re.search(rb"<<(?!\$)(.*)>>", shown)

        shown.clear()
        os.write(ours, keys.encode())
        return wait_until(answered, "zsh to answer")[1].decode().strip()

    # Ctrl-T shows the line and drops it.
    answer_to(
        "fpath+=($PWD/share/zsh/site-functions); autoload compinit; compinit -u -D\n"
        "show() { print '<''<'$BUFFER'>''>'; BUFFER= }; zle -N show; bindkey -e '^T' show\n"
        "print '<''<>''>'\n"
    )
    for typed, completed in [
        ("odradek veri", "odradek verify"),
        ("odradek topic cr", "odradek topic create"),
        ("odradek topic create t -z zk --js", "odradek topic create t -z zk --json"),
        ("odradek check etc/odradek/s", "odradek check etc/odradek/server.properties"),
        ("odradek-broker x --ver", "odradek-broker x --version"),
    ]:
        assert answer_to(f"{typed}\t\x14") == completed


def test_an_ordinary_user_runs_a_cluster_from_the_package(cleanup):
    make("deb")
    release = run(BUILD / "odradek", "--version").stdout.split()[1]
    [package] = BUILD.glob(f"odradek_{release}_*.deb")
    assert "libzookeeper-st2" in run("dpkg-deb", "--field", package, "Depends").stdout
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    run("dpkg-deb", "--extract", package, folder / "root")
    folder.chmod(0o777)
    port = free_ports(3)
    command = [folder / "root/usr/bin/odradek", "local", "--port", port]
    command += ["--zookeeper-port", free_port()]
    local = Process("odradek local", folder / "local.log")

    local.spawn([*NOBODY * (os.getuid() == 0), "env", "-C", str(folder), *map(str, command)])
    cleanup.callback(local.stop)

    wait_until(lambda: "The cluster is ready" in local.log(), "the cluster")
    kcat = ["kcat", "-b", f"localhost:{port}", "-t", "demo"]
    run(*kcat, "-P", "-X", "acks=all", input="hi\n")
    assert run(*kcat, "-C", "-e").stdout == "hi\n"
    assert (folder / "local-cluster").stat().st_uid != 0
