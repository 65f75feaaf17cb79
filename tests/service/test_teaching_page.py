"""Every example in docs/teaching.md, as written, against the real service."""

import os
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.running import environment

PAGE = Path(__file__).parents[2] / "docs/teaching.md"


def test_the_examples_teach_correct_and_roll_back_a_model(service, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL))
    variables = environment(url=service.url, token=service.token) | {
        "no_proxy": "127.0.0.1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    subprocess.run(["sh", "-ec", script], env=variables, cwd=tmp_path, check=True)
    model = service.get("/models/pumps")
    assert (model["version"], len(model["versions"])) == (5, 6)
    live = {each["label"] for each in model["classes"] if each["live"]}
    assert live == {"normal", "inner race", "outer race", "ball"}
