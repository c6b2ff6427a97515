"""Built UI bundles: the SDK's `LoadExternalComponent` in Chromium, and the two routes that it uses."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.e2e.credentials import ADMIN_KEY, LOCKED, holding, new_key
from tools.servers import ServerError

GRAPH = "front desk-é🚢"
PATH = "/ui/front%20desk-%C3%A9%F0%9F%9A%A2"
# It meets the SDK as a bundle of @langchain/langgraph-ui does, and has a component of any name.
SCRIPT = """
var __LGUI_front_desk____ = {
  render(name, hostId) {
    const load = globalThis[Symbol.for("LGUI_REQUIRE")];
    function Card({ port }) {
      const stream = load("@langchain/langgraph-sdk/react-ui").useStreamContext();
      const onClick = () => stream.submit({ messages: [{ type: "human", content: port }] });
      const label = `${name}: ${stream.messages.length} to ${port}`;
      return load("react").createElement("button", { onClick }, label);
    }
    const place = document.getElementById(hostId).shadowRoot.appendChild(document.createElement("p"));
    globalThis[Symbol.for("LGUI_EXT_STORE")].respond(hostId, Card, place);
  },
};
"""


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "bundle"
    folder.mkdir()
    (folder / "entrypoint.js").write_text(SCRIPT)
    (folder / "entrypoint.css").write_text("button { color: rgb(1, 2, 3) }")
    return folder


@pytest.fixture
def api(start, bundle, site):
    return start(settings=f'cors_origins = ["{site}"]\n[ui]\n"{GRAPH}" = "{bundle.name}"', env=LOCKED)


@pytest.mark.parametrize("component", ["ferry", """a'b"c\\ &amp; </script><b> {{shadowRootId}} é"""])
def test_a_page_of_another_origin_shows_a_styled_component_that_starts_a_run(browser, site, api, component):
    query = {"server": api.server.url, "key": ADMIN_KEY, "graph": GRAPH, "component": component}
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{site}/cards.html?{urlencode(query)}")
        card = page.get_by_role("button")

        expect(card).to_have_text(f"{component}: 0 to Oban")
        expect(card).to_have_css("color", "rgb(1, 2, 3)")
        card.click()
        expect(card).to_have_text(f"{component}: 2 to Oban")
        assert faults == []


def test_the_tags_need_a_credential_and_name_the_host_that_was_asked(api, bundle):
    reader = holding(api, new_key(api, "read_only")["key"])

    def tags(**headers: str):
        return reader.send("POST", PATH, {"name": "ferry"}, headers=headers)

    assert api.send("POST", PATH, {"name": "ferry"}).status_code == 401
    assert f'src="{api.server.url}{PATH}/entrypoint.js"' in tags().text
    assert f'href="//agents.example{PATH}/entrypoint.css"' in tags(host="agents.example").text
    assert tags(host='a"><b>').status_code == 422
    assert reader.send("POST", PATH, {"name": 1}).status_code == 422
    (bundle / "entrypoint.css").unlink()
    assert tags().text.startswith("<script")

    missing = reader.send("POST", "/ui/echo", {"name": "ferry"})
    assert (missing.status_code, missing.json()["message"]) == (404, "UI not found for graph 'echo'")


def test_only_the_bundles_two_files_are_served(api, bundle):
    (bundle / "notes.js").write_text("private")
    (bundle.parent / "entrypoint.js").write_text("private")

    assert api.send("GET", f"{PATH}/entrypoint.js").text == SCRIPT
    for name in ("notes.js", "..%2Fentrypoint.js", "..%2Frespool.toml", "entrypoint.js%00", "%FF"):
        assert api.send("GET", f"{PATH}/{name}").status_code == 404, name
    for graph in ("%2E%2E", f"{PATH.removeprefix('/ui/')}%2F..", "%FF"):
        assert api.send("GET", f"/ui/{graph}/entrypoint.js").json()["code"] == "not_found", graph


def test_a_file_is_sent_again_only_once_it_is_built_again(api, bundle):
    path = f"{PATH}/entrypoint.js"
    known = {"if-none-match": api.send("GET", path).headers["etag"]}

    assert api.send("GET", path, headers=known).status_code == 304
    (bundle / "entrypoint.js").write_text("// new")
    assert api.send("GET", path, headers=known).text == "// new"


def test_a_folder_with_no_bundle_stops_the_server(start):
    with pytest.raises(
        ServerError, match=r'respool.toml:2: "ui.echo" names .*nowhere, which is not a folder'
    ):
        start(settings='[ui]\necho = "nowhere"')
