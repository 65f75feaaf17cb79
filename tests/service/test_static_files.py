import httpx
import pytest


def fetch(service, path, **headers):
    return httpx.get(service.url + path, headers=headers, trust_env=False)


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/", "text/html"),
        ("/docs", "text/html"),
        ("/favicon.ico", "image/svg+xml"),
        ("/static/js/main.js", "text/javascript"),
        ("/static/vendor/uPlot.LICENSE.txt", "text/plain"),
    ],
)
def test_pages_are_public_and_carry_a_strict_policy(service, path, kind):
    response = fetch(service, path)
    policy = response.headers["content-security-policy"]
    assert response.status_code == 200
    assert response.headers["content-type"].startswith(kind)
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert response.headers["x-content-type-options"] == "nosniff"
    assert fetch(service, path, **{"If-None-Match": response.headers["etag"]}).status_code == 304


@pytest.mark.parametrize(
    "name", ["", "js", "absent.js", "%2e%2e/client.py", "%00", pytest.param("x" * 5000, id="long")]
)
def test_only_the_dashboard_s_files_are_served(service, name):
    assert fetch(service, f"/static/{name}").status_code == 404


def test_what_describes_the_plant_needs_a_token(service):
    assert fetch(service, "/about").status_code == 401
    assert service.get("/about")["simulated"] is False
