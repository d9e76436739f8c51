"""The programs are built with the toolchain's defences."""

import pytest

from harness import clients
from harness.broker import BUILD


@pytest.mark.parametrize("program", ["odradek-broker", "odradek"])
def test_a_program_is_relocatable_with_read_only_links_and_a_guarded_stack(program):
    elf = clients.run("readelf", "-W", "--segments", "-d", "--dyn-syms", BUILD / program).stdout

    [stack] = [line.split() for line in elf.splitlines() if "GNU_STACK" in line]
    assert "RW" in stack and "RWE" not in stack
    for defence in ("PIE", "GNU_RELRO", "BIND_NOW", "__stack_chk_fail"):
        assert defence in elf
