import http.client
import io
import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import pytest
from PIL import Image

import graphclust


def send(address, path, body=None, headers=None, token=None, **query):
    url = urlsplit(address)
    connection = http.client.HTTPConnection(url.netloc)
    target = f"{path}?{url.query if token is None else token}&{urlencode(query)}"
    connection.request("GET" if body is None else "POST", target, body, headers or {})
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def ask(address, question, **query):
    response = send(address, f"/api/{question}", **query)
    assert response.status == 200, response.body
    return json.loads(response.body)


def edit(address, action, status=200, revision=None, **fields):
    revision = revision or ask(address, "overview")["revision"]
    response = send(address, "/api/edit", json.dumps({"action": action, "revision": revision} | fields))
    assert response.status == status, response.body
    return json.loads(response.body)["message"] if status == 200 else response.body.decode()


def test_every_url_needs_the_token_the_host_and_the_origin(address, library):
    revision, own = library.revision, urlsplit(address).netloc
    hide = json.dumps({"action": "hide", "clusters": [0], "revision": revision})
    for path, body in (("/", None), ("/api/overview", None), ("/thumbnail", None), ("/api/edit", hide)):
        for token in ("", "token=", "token=wrong", "token=%C3%A9"):
            assert send(address, path, body, token=token, id="p0-0").status == 403
        for headers in (
            {"Host": "example.test"},
            {"Host": "localhost.example.test"},
            {"Origin": "http://example.test"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert send(address, path, body, headers, id="p0-0").status == 403
    assert library.revision == revision and own.startswith("127.0.0.1:")
    page = send(address, "/", headers={"Origin": f"http://{own}"})
    policy = page.getheader("Content-Security-Policy")
    assert page.status == 200 and "default-src 'none'" in policy and "unsafe" not in policy


def test_only_the_images_of_items_are_served(address, library):
    folder = library.path.parent
    Image.new("RGB", (9, 9)).save(folder / "other.jpg")
    sizes = [Image.open(io.BytesIO(send(address, p, id="p0-0").body)).size for p in ("/thumbnail", "/photo")]
    assert sizes == [(256, 256), (400, 300)]
    assert send(address, "/photo", id=str(folder / "other.jpg")).status == 400
    assert send(address, "/other.jpg").status == send(address, "/photo", id="p4-0").status == 404
    (folder / "lost.jpg").write_text("no image")
    assert send(address, "/photo", id="p4-0").status == 404


def test_each_edit_is_echoed_and_the_pages_then_agree_with_the_commands(address, library):
    for action, fields, message in [
        ("name", {"cluster": 1, "name": "Ada"}, "Named Cluster 1 (12) “Ada”."),
        ("merge", {"clusters": [1, 4], "name": ""}, "Merged Cluster 4 (6) and Ada (12) into Ada (18)."),
        ("move", {"items": ["p2-0", "p2-1"], "to": 1}, "Moved 2 items from Cluster 2 (9) to Ada (20)."),
        ("split", {"items": ["p3-0"]}, "Moved 1 item from Cluster 3 (8) to Cluster 6 (1)."),
        ("hide", {"clusters": [5, 6]}, "Hid Cluster 5 (5) and Cluster 6 (1)."),
        ("undo", {}, "Undone: restored Cluster 5 (5) and Cluster 6 (1)."),
        ("redo", {}, "Redone: hid Cluster 5 (5) and Cluster 6 (1)."),
        ("different", {"items": ["p0-0", "p1-0"]}, "Saved: these two stay apart."),
        ("name", {"cluster": 1, "name": ""}, "Took the name off Ada (20)."),
    ]:
        assert edit(address, action, **fields) == message
        listed = ask(address, "clusters", show="all")["rows"]
        shown = [(c["id"], c["name"], c["size"], c["items"][0]["id"], c["keywords"]) for c in listed]
        assert shown == library.list()["cluster", "name", "size", "typical", "keywords"].rows()
        for cluster in (1, 2):
            members = ask(address, "members", id=cluster)["rows"]
            assert [item["id"] for item in members] == library.show(cluster)["id"].to_list()
    ids = library.result().ids
    asked = [(each["question"], *(ids[row] for row in each["rows"])) for each in ask(address, "questions")]
    assert asked == library.review()["question", "item", "other"].rows() != []


def test_another_level_is_browsed_and_then_used(address, library):
    edit(address, "name", cluster=1, name="Ada")
    coarser = ask(address, "clusters", level=1, within="0,1")["rows"]
    assert [each["name"] for each in coarser] == ["With Ada"] and coarser[0]["size"] >= 18
    sizes = [each["size"] for each in ask(address, "clusters", level=1)["rows"]]
    assert edit(address, "level", level=1) == f"Now on level 1, with 370 items in {len(sizes)} clusters."
    assert library.list()["size"].to_list() == sizes


def test_the_very_name_is_found_before_larger_clusters(address):
    edit(address, "name", cluster=0, name="Adam")
    edit(address, "name", cluster=2, name="Ada")
    assert [each["name"] for each in ask(address, "clusters", query="ada")["rows"]] == ["Ada", "Adam"]


def test_undo_reaches_a_command_that_changed_the_items(library, request):
    library.remove("p0-0", "p1-0")
    address = request.getfixturevalue("address")
    assert edit(address, "undo") == "Undone: now on level 0, with 370 items in 6 clusters."
    assert ask(address, "item", id="p1-0")["cluster"]["size"] == 12


def test_of_several_tabs_that_saw_one_revision_only_one_edits(address, library):
    def rename(name):
        body = json.dumps({"action": "name", "cluster": 0, "name": name, "revision": revision})
        return send(address, "/api/edit", body).status

    revision = library.revision
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(rename, "ABCD"))
    assert sorted(statuses) == [200, 409, 409, 409]
    assert library.result().names == {0: "ABCD"[statuses.index(200)]}


def test_bad_requests_are_refused_and_change_nothing(address, library):
    revision = library.revision
    for query in ({"id": "x"}, {"id": 99}, {}, {"id": 0, "level": 99}, {"id": 0, "count": 10**6}):
        assert send(address, "/api/members", **query).status == 400
    for rows in ("370", "-1", "9" * 30):
        assert send(address, "/api/items", rows=rows).status == 400
    for body in ("{", "[]", '{"action": "remove"}', '{"action": []}'):
        assert send(address, "/api/edit", body).status == 400
    assert "whole numbers" in edit(address, "merge", 400, clusters=[0, "1"], name="")
    assert "no item" in edit(address, "move", 400, items=["nobody"], to=0)
    assert library.revision == revision


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serve_prints_its_address_and_closes_the_database_when_stopped(library_path, stop):
    pytest.importorskip("starlette")
    files = set(library_path.parent.iterdir())
    line = [sys.executable, "-m", "graphclust", "serve", library_path, "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            edit(address, "name", cluster=0, name="Ada")
            assert send(address, "/thumbnail", id="p0-0").status == 200
        finally:
            server.send_signal(stop)
        assert "Traceback" not in server.communicate(timeout=60)[1] and server.returncode == 0
    assert [new.suffix for new in set(library_path.parent.iterdir()) - files] in ([], [".undo"])
    with graphclust.Database(library_path, read_only=True) as db:
        assert db.result().names == {0: "Ada"}


def test_serve_says_why_it_cannot_start(run, library_path, monkeypatch):
    pytest.importorskip("starlette")
    assert "there is no database" in run("serve", "absent.gcdb", code=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("serve", library_path, "--port", taken.getsockname()[1], code=2).stderr
    monkeypatch.setitem(sys.modules, "starlette", None)
    assert 'pip install ".[app]"' in run("serve", library_path, code=2).stderr
