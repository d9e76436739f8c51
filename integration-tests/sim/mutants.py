"""Takes one safety rule out of the broker at a time, and reports how soon the simulator notices.

Each mutant is a patched copy of one source file, linked ahead of the real one. Run it through
`make sim-mutants`, which supplies the commands that compile and link.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional


@dataclass
class Mutant:
    name: str
    path: str
    rule: str
    replacement: str
    # For a rule whose absence shows too rarely for the search: the tests that must notice.
    script: Optional[str] = None


MUTANTS = [
    Mutant(
        "epoch-truncation",
        "broker/replica/reader.c",
        "end.epoch < position->last_fetched_epoch || end.end_offset < position->offset",
        "false",
    ),
    Mutant(
        "no-truncation-to-high-watermark",
        "broker/replica/following.c",
        "last_batch_epoch(partition) < 0",
        "true",
    ),
    Mutant(
        "maximal-isr",
        "broker/replica/leader.c",
        "follower->state != FOLLOWER_OUTSIDE || is_nearly_caught_up(",
        "follower_in_isr(follower) || is_nearly_caught_up(",
    ),
    Mutant(
        "frozen-high-watermark",
        "broker/replica/leader.c",
        "if (isr_size < leader_min_isr(leader))",
        "if (isr_size < leader_min_isr(leader)) return true; if (false)",
    ),
    Mutant(
        "caught-up-to-join",
        "broker/replica/leader.c",
        "keeps_up && holds_all_commits(leader, outsider)",
        "true",
    ),
    Mutant(
        "epoch-start-offset",
        "broker/replica/leader.c",
        "max_i64(leader->high_watermark, leader->epoch_start_offset)",
        "leader->high_watermark",
        "broker/replica/leader_test",
    ),
    Mutant(
        "eligibility-revocation",
        "broker/replica/leader.c",
        "isr_size > 1 || leader->follower_count == 0",
        "true",
    ),
    Mutant(
        "leader-epoch-fence",
        "broker/replica/reader.c",
        "partition_check_epoch(partition, position->current_leader_epoch)",
        "KAFKA_NONE",
    ),
    Mutant(
        "withheld-end-offset",
        "broker/api/list_offsets.c",
        "partition->offsets->high_watermark >= partition->leader.epoch_start_offset",
        "true",
    ),
    Mutant(
        "controller-fence",
        "broker/controller/term.c",
        ".version = term->options.fence_version",
        ".version = ZK_ANY_VERSION",
    ),
    Mutant(
        "broker-epoch-of-joiner",
        "broker/controller/alter_partition.c",
        "member->broker_epoch == -1 || member->broker_epoch == broker->epoch",
        "true",
    ),
    Mutant(
        "doubt-after-unclean-start",
        "broker/controller/decide.c",
        "if (keepers.count > 1)",
        "if (false)",
    ),
    Mutant(
        "clean-marker-only-when-declared",
        "broker/broker.c",
        "life->may_mark_clean = store_was_clean(life->broker.store)",
        "life->may_mark_clean = true",
        "integration-tests/sim/scenarios/last_replica_test",
    ),
    Mutant(
        "two-logs-compared",
        "broker/controller/decide.c",
        "compared >= 2 && (compared == keepers || patience_over)",
        "compared >= 1",
    ),
    Mutant(
        "retry-recognition",
        "broker/log/append.c",
        "if (error || appended->duplicate)",
        "if (error)",
    ),
    Mutant(
        "last-stable-offset",
        "broker/replica/reader.c",
        "reader->reads_committed ? partition->offsets->last_stable",
        "false ? 0",
    ),
    Mutant(
        "aborted-transactions-listed",
        "broker/api/fetch.c",
        ".with_aborted = fetch->reader.reads_committed",
        ".with_aborted = false",
    ),
    Mutant(
        "write-verified-with-coordinator",
        "broker/txn/queries.c",
        "txn_shard_refusal(shard, txn_verify(",
        "txn_shard_refusal(shard, 0 * txn_verify(",
    ),
]


def build(mutant: Mutant, folder: Path, options: argparse.Namespace) -> Path:
    source = Path(mutant.path).read_text()
    pattern = r"\s*".join(map(re.escape, mutant.rule.split()))
    patched, count = re.subn(pattern, mutant.replacement, source)
    if count != 1:
        sys.exit(f"{mutant.path} has `{mutant.rule}` {count} times; update {mutant.name}")
    copy, program = folder / "mutant.c", folder / "mutant"
    copy.write_text(patched)
    subprocess.run([*shlex.split(options.compile), "-w", "-c", copy, "-o", f"{copy}.o"], check=True)
    linker, *inputs = shlex.split(options.link)
    entry = f"{options.build}/obj/{mutant.script or 'integration-tests/sim/main'}.o"
    subprocess.run([linker, f"{copy}.o", entry, *inputs, "-o", program], check=True)
    return program


def first_failure(program: Path, seeds: int) -> Optional[tuple[str, str]]:
    """The lowest seed that fails, and why."""
    command = [str(program), "--seeds", str(seeds), "--max-failures", "1"]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    failures = re.findall(r"^seed (\d+) FAILED.*?([^\n]*)\nFor all of it", output, re.M | re.S)
    failures.sort(key=lambda failure: int(failure[0]))
    return failures[0] if failures else None


def search_verdict(program: Path, options: argparse.Namespace) -> Optional[str]:
    failure = first_failure(program, options.seeds)
    if not failure:
        return None
    seed, reason = failure
    unchanged = [f"{options.build}/odradek-sim", "--replay", seed]
    if subprocess.run(unchanged, capture_output=True, check=False).returncode:
        sys.exit(f"seed {seed} fails even with every rule in place")
    return f"seed {seed}: {reason.split('FAILED')[-1].strip()}"


def script_verdict(program: Path) -> Optional[str]:
    output = subprocess.run([program], capture_output=True, text=True, check=False).stdout
    return ", ".join(re.findall(r"^\S+:\d+:[EF]:[^:]*:(\w+)", output, re.M)) or None


def is_noticed(mutant: Mutant, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        program = build(mutant, Path(folder), options)
        verdict = script_verdict(program) if mutant.script else search_verdict(program, options)
    print(f"{mutant.name}: {verdict or 'NOT NOTICED'}", flush=True)
    return verdict is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--compile", "--link", "--build"):
        parser.add_argument(name, required=True)
    parser.add_argument("--seeds", type=int, required=True)
    parser.add_argument("names", nargs="*", help="the mutants to try; all by default")
    options = parser.parse_args()
    known = {mutant.name: mutant for mutant in MUTANTS}
    if not set(options.names) <= set(known):
        parser.error(f"the mutants are {', '.join(known)}")
    noticed = [is_noticed(known[name], options) for name in options.names or known]
    sys.exit(not all(noticed))


if __name__ == "__main__":
    main()
