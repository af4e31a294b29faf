import os
import pty
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from microcalc.review import Store

FINISH = {"seen": {}, "complete": True}


@pytest.fixture
def folder(scan, results):
    return results({scan("a.png", 1): []})


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
        yield client


def key_of(client, link):
    (row,) = client.get(f"{link}api/run").json()["images"]
    return {"name": row["name"], "pixel_hash": row["pixel_hash"]}


def test_it_answers_only_its_own_link_and_page(serve, folder, client):
    server = serve(folder)
    link, url = server.link, urlsplit(server.link)
    connections = psutil.Process(server.pid).net_connections()
    listening = [each.laddr for each in connections if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", url.port)]

    root = f"http://{url.netloc}"
    for path in "/", "/api/run", "/main.js", f"{url.path[:-2]}/api/run", "/é/api/run":
        assert client.get(root + path).status_code == 403
    assert client.get(link, headers={"Host": "localhost:9"}).status_code == 200
    for host in "other.invalid", "127.0.0.1.other.invalid":
        assert client.get(link, headers={"Host": host}).status_code == 403

    def complete(origin):
        options = {"params": key_of(client, link), "headers": {"Origin": origin}}
        return client.post(f"{link}api/complete", json=FINISH, **options).status_code

    assert {complete(each) for each in ("http://other.invalid", "null", "http://127.0.0.1")} == {
        403
    }
    assert Store().reviews() == {}
    assert complete(root) == 200
    assert client.get(link).headers["Cache-Control"] == "no-store"


def test_it_serves_only_the_runs_images_and_places_in_them(link_to, folder, scan, results, client):
    link, stranger = link_to(folder), scan("stranger.png", 1)
    key = key_of(client, link)
    first = {"level": 0, "column": 0, "row": 0}
    assert client.get(f"{link}api/tile", params=key | first).status_code == 200
    for wrong in {"name": str(stranger)}, {"name": stranger.name}, {"level": 9}, {"row": 9}:
        assert client.get(f"{link}api/tile", params=key | first | wrong).status_code == 409
    assert client.get(f"{link}%2e%2e/app.py").status_code == 404

    def add(x_px):
        decision = {"verdict": "added", "circle": {"x_px": x_px, "y_px": 5, "radius_px": 9}}
        return client.post(f"{link}api/decide", params=key, json={"seen": {}, "decision": decision})

    assert {add(x_px).status_code for x_px in (-1, 603, "NaN")} == {409}
    results({scan("a.png", 2): []})  # A rerun on new pixels, while the page shows the old.
    assert "reload the page" in add(5).json()["detail"]
    assert Store().reviews() == {}


def test_no_image_is_finished_with_a_mark_undecided(link_to, scan, results, proposal, client):
    link = link_to(results({scan("a.png", 1): [proposal(99, 99, 0.9)]}))
    refused = client.post(f"{link}api/complete", params=key_of(client, link), json=FINISH)
    assert "still undecided" in refused.json()["detail"]
    assert Store().reviews() == {}


def test_the_browser_is_started_with_a_link_that_works_once(folder, tmp_path, client):
    opener, opened = tmp_path / "opener", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{opened}.new" && mv "{opened}.new" "{opened}"\n')
    opener.chmod(0o700)
    screen, terminal = pty.openpty()
    words = [Path(sys.executable).with_name("microcalc"), "review", folder]
    desktop = {"BROWSER": str(opener), "DISPLAY": "none", "PATH": os.defpath}
    with subprocess.Popen(words, stdout=terminal, env=os.environ | desktop) as server:
        try:
            for _ in range(600):
                if opened.exists():
                    break
                time.sleep(0.1)
            once, printed = opened.read_text().strip(), os.read(screen, 999).decode().strip()
            assert client.get(once).url == printed != once
            assert client.get(once).status_code == 403
        finally:
            server.kill()
            os.close(screen)
            os.close(terminal)


def test_a_wrong_call_is_explained(command, folder, tmp_path):
    assert "not a results folder" in command("review", tmp_path).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = command("review", folder, "--port", taken.getsockname()[1])
    assert refused.returncode == 2
    assert "cannot use port" in refused.stderr
