import os
import signal
import socket
import stat
import subprocess

import psutil
import pytest

from bearingwatch.models.simulator import Machine
from benchmarks.running import COMMAND, Api, environment, eventually, free_port, process, serving

FRAME = Machine(1).capture(0.5)


def refusal(*options, **variables):
    command = [*COMMAND, "serve", "--port", "0", *map(str, options)]
    ended = subprocess.run(command, env=environment() | variables, capture_output=True, text=True)
    assert ended.returncode == 1
    (line,) = ended.stderr.splitlines()
    return line


def test_a_missing_redis_gets_one_line(tmp_path):
    assert "--redis-url" in refusal("--data-dir", tmp_path, PATH=str(tmp_path))


def test_a_taken_port_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("--data-dir", tmp_path, "--port", taken.getsockname()[1])


def test_a_locked_folder_gets_one_line(service):
    assert "locked" in refusal("--data-dir", service.folder)


def test_a_bad_setting_gets_one_line(tmp_path):
    line = refusal("--data-dir", tmp_path, BEARINGWATCH_PARTITIONS="many")
    assert "BEARINGWATCH_PARTITIONS" in line


def test_serve_runs_as_many_inference_workers_as_asked():
    with serving(infer_workers=2) as served:
        eventually(lambda: served.get("/readyz")["workers"]["infer"] == 2)
        for number in range(8):
            health = served.send(f"b{number}", FRAME, sample_rate=12000, unit="g", wait=True)
            assert health["frames"] == 1


def test_training_yields_to_verdicts(service):
    learner, judge = service.part("learn"), service.part("infer")
    assert learner.nice() > judge.nice()
    assert os.getsid(learner.pid) == os.getsid(judge.pid)  # Or Linux ignores the difference.


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_serve_and_the_next_has_every_frame(tmp_path, ending):
    folder = tmp_path / ("too long for the path of a socket " * 4)
    with serving(folder) as first:
        children = psutil.Process(first.process.pid).children(recursive=True)
        for seq in range(30):
            first.send("b", FRAME, seq=seq, sample_rate=12000, unit="g")
        first.process.send_signal(ending)
        assert first.process.wait(60) == (0 if ending == signal.SIGINT else -ending)
    eventually(lambda: not any(map(is_alive, children)), 10)
    with serving(folder) as second:
        assert second.send("b", FRAME, seq=30, wait=True)["frames"] == 31


def is_alive(child):
    try:
        return child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_first_start_makes_a_private_token_and_shows_it_once(tmp_path):
    port = free_port()
    variables = environment(
        admin_token=None, data_dir=tmp_path, port=port, url=f"http://127.0.0.1:{port}"
    )

    def run(*words):
        return subprocess.check_output(
            [*COMMAND, "token", *words], env=variables, text=True
        ).strip()

    with process([*COMMAND, "serve"], env=variables, stdout=subprocess.PIPE, text=True) as first:
        assert "ready" in first.stdout.readline()
        assert first.stdout.readline().strip().endswith(f"/#token={run()}")
        api = Api(variables["BEARINGWATCH_URL"], run("create", "wall screen", "--role", "viewer"))
        with api.http:
            assert api.get("/me")["id"] in run("list")
            run("revoke", api.get("/me")["id"])
            assert api.http.get("/me").status_code == 401
    assert stat.S_IMODE((tmp_path / "admin-token").stat().st_mode) == 0o600
    with process([*COMMAND, "serve"], env=variables, stdout=subprocess.PIPE, text=True) as second:
        assert "ready" in second.stdout.readline()
        second.terminate()
        assert not second.stdout.read()
