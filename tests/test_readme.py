"""The README's first example, as written, against the real service."""

import json
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.running import environment, serving

ROOT = Path(__file__).parents[1]


def test_the_three_requests_take_a_newcomer_to_a_verdict(tmp_path):
    script = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / ".venv").symlink_to(sys.prefix)
    with serving() as service:
        # Each answer on a line of its own, from this service's port.
        script = script.replace("http://127.0.0.1:8000", service.url)
        script = script.replace("\ncurl ", "\ncurl -sSf -w '\\n' ")
        variables = environment(token=service.token) | {"no_proxy": "127.0.0.1"}
        printed = subprocess.check_output(["sh", "-ec", script], env=variables, cwd=tmp_path)
    *_, health, retrain = map(json.loads, printed.splitlines())
    assert (health["status"], health["fault"]) == ("warning", "outer_race")
    assert retrain["jobs"] == []


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {file}#{anchor}"
