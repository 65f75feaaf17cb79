"""Every example in docs/sensors.md, as written, against the real service."""

import re
import subprocess
import sys
from pathlib import Path

from benchmarks.broker import mosquitto
from benchmarks.running import environment, eventually, serving

PAGE = Path(__file__).parents[2] / "docs/sensors.md"
INTERPRETERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def test_each_door_works_as_the_page_shows():
    examples = re.findall(r"```(sh|python)\n(.*?)```", PAGE.read_text(), re.DOTALL)
    with mosquitto() as broker, serving(mqtt_url=broker.url) as service:
        eventually(lambda: service.get("/readyz")["workers"]["mqtt"])
        variables = environment(url=service.url, token=service.token, redis_url=service.redis_url)
        variables |= {"BROKER_PORT": str(broker.port), "no_proxy": "127.0.0.1"}
        printed = [
            subprocess.check_output([*INTERPRETERS[language], code], env=variables, text=True)
            for language, code in examples
        ]
        expected = {f"pump-{n}": 3 if n == 4 else 1 for n in range(1, 7)}
        eventually(
            lambda: (
                {h["bearing"]: h["frames"] for h in service.get("/health")["bearings"]} == expected
            )
        )
        assert service.get("/dead-letters") == {"dead_letters": []}
        assert printed[-1].startswith("health pump-1 ")
