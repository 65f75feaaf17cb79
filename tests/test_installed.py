"""The package as a user gets it, with no checkout behind it."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from benchmarks.running import eventually, serving

ROOT = Path(__file__).parents[1]
DASHBOARD = ROOT / "service/dashboard"
NOT_SOURCE = shutil.ignore_patterns(
    ".git", ".venv", ".*_cache", ".hypothesis", "__pycache__", "build", "*.egg-info", "*-data"
)


def run(*command, **options):
    return subprocess.check_output([*map(str, command)], text=True, **options)


def pip(*arguments):
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--quiet")
    run(sys.executable, "-m", "pip", *arguments, *offline)


def wheel(source):
    pip("wheel", source, "--wheel-dir", source / "dist")
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=all"]):
        run("git", *author, *step, cwd=source, stderr=subprocess.STDOUT)
    return f"git+{source.as_uri()}"


def python_with(target, folder):
    """A Python with `target` and this one's libraries, but not the hook of the editable install."""
    venv.create(folder, symlinks=True)
    libraries = next(folder.glob("lib/*/site-packages"))
    (libraries / "paths.pth").write_text(f"{target}\n{sysconfig.get_path('purelib')}\n")
    return folder / "bin/python"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_demo_gives_a_verdict_and_serves_the_page(package, tmp_path):
    source, target = shutil.copytree(ROOT, tmp_path / "source", ignore=NOT_SOURCE), tmp_path / "lib"
    pip("install", package(source), "--target", target)
    shutil.rmtree(source)
    python = python_with(target, tmp_path / "environment")
    where = "import bearingwatch.service as s, sys; print(s.__file__, sys.path, sys.meta_path)"
    found = run(python, "-c", where, cwd=tmp_path)
    assert found.startswith(str(target))
    assert "editable" not in found

    with serving(command=(python, target / "bin/bearingwatch", "demo")) as demo:
        assert demo.part("infer").cmdline()[0] == str(python)
        eventually(
            lambda: any(
                (each["status"], each["fault"]) in {("warning", "inner_race"), ("ok", "normal")}
                for each in demo.get("/health")["bearings"]
            )
        )
        assert demo.http.get("/").content == (DASHBOARD / "index.html").read_bytes()
        for file in filter(Path.is_file, DASHBOARD.rglob("*")):
            assert demo.http.get(f"/static/{file.relative_to(DASHBOARD)}").is_success, file
