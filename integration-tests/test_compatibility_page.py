"""docs/compatibility.md tells the truth about the APIs."""

import re
import shutil
import sys

from harness import apis
from harness.broker import ROOT
from harness.clients import run

PAGE = ROOT / "docs/compatibility.md"


def test_the_page_is_current_and_lists_what_a_broker_advertises(connection, tmp_path):
    copy = shutil.copy(PAGE, tmp_path)

    run(sys.executable, ROOT / "mk/compatibility_page.py", copy)

    assert (tmp_path / PAGE.name).read_text() == PAGE.read_text(), "run make compatibility-page"
    table = PAGE.read_text().partition("## APIs")[2].partition("##")[0]
    listed = [int(newest or 0) for newest in re.findall(r"\w 0(?:-(\d+))?", table)]
    advertised = [api.max_version for api in connection.call(apis.API_VERSIONS, 3).apis]
    assert sorted(listed) == sorted(advertised)
