"""langgraph.json: what is honoured, what is listed, and what stops the server."""

import shlex
from datetime import datetime

import pytest

from tests.e2e.credentials import LOCKED, TOKENS
from tests.e2e.waiting import wait_until

SEES = "from plain import graph_of\nimport os\n\ngraph = graph_of(lambda state, config: {{'seen': {}}})\n"
NO_AUTHENTICATE = "from langgraph_sdk import Auth\nauth = Auth()\n"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"encryption": {"path": "./plain.py:graph"}}, 'langgraph.json:5: "encryption" is not supported'),
        ({"env": {"LANGGRAPH_AES_KEY": "0123456789abcdef"}}, "LANGGRAPH_AES_KEY"),
        ({"http": {"app": "./plain.py:app"}}, '"http.app" is not supported'),
        ({"http": {"disable_store": True}}, '"http.disable_store" is not supported'),
        ({"checkpointer": {"path": "./plain.py:saver"}}, '"checkpointer.path" is not supported'),
        ({"Auth": {"path": "./plain.py:auth"}}, '"Auth" must be spelled "auth"'),
        ({"authentication": {"path": "./plain.py:auth"}}, '"authentication" is not supported'),
        ({"auth": {}}, '"auth.path" is required'),
        ({"graphs": {}}, "must name at least one graph"),
        ({"graphs": {"a": "./src/agent.ts:graph"}}, "only Python is hosted"),
        ({"graphs": {"a": "./missing.py:graph"}}, "missing.py, which is not a file"),
        ({"graphs": {"a": "./plain.py"}}, 'must be "./file.py:name"'),
        ({"store": {"index": {"embed": "openai:small"}}}, '"store.index.dims" is required'),
        ({"store": {"ttl": {"default_ttl": 0}}}, "minutes above zero"),
        ({"http": {"cors": {"allow_origin_regex": "("}}}, '"http.cors.allow_origin_regex" is not valid'),
        ({"ui": {"plain": 1}}, '"ui.plain" must be'),
        ({"env": "open.env"}, "open.env:2: expected NAME=VALUE"),
    ],
)
def test_what_is_unsafe_or_mistaken_stops_the_server_by_name(refusal, settings, named):
    said = refusal(settings, {"open.env": 'A=1\nB="hunter2\n'})
    assert named in said
    assert "hunter2" not in said


def test_handlers_that_could_tell_nobody_apart_stop_the_server(refusal):
    settings, files = {"auth": {"path": "./auth.py:auth"}}, {"auth.py": NO_AUTHENTICATE}
    assert "has no @authenticate handler" in refusal(settings, files)
    assert "keep one" in refusal(settings, files, settings=TOKENS, env=LOCKED)


def test_graphs_dependencies_and_an_env_file_as_people_write_them(start, project):
    env = (
        "\ufeff# keys\r\n\r\nexport A = one two # note\r\nB='${A} #1'\r\n"
        'C="line\\nnext\r\nlast"\r\nD=${UNSET:-fallback}\r\nE=\r\nSHADOWED=file'
    )
    graphs = {
        "file": "./src/pkg/graph.py:graph",
        "module": "pkg.graph:graph",
        "described": {"path": "src\\pkg\\graph.py:graph", "description": "Says its variables"},
        "bare": "./libs/bare/graph.py:graph",
    }
    files = {
        ".env": env,
        "src/pkg/__init__.py": "",
        "src/pkg/names.py": "NAMES = [*'ABCDE', 'SHADOWED']\nIMPORTS = []\n",
        "src/pkg/graph.py": "from .names import *\nIMPORTS.append(1)\n"
        + SEES.format("[len(IMPORTS), *map(os.environ.get, NAMES)]"),
        "libs/bare/__init__.py": "NAME = 'bare'\n",
        "libs/bare/graph.py": "from . import NAME\n" + SEES.format("NAME"),
    }
    settings = {"graphs": graphs, "env": ".env", "dependencies": [".", "./libs/bare", "anthropic"]}
    settings |= {"python_version": "3.12", "http": {"disable_store": False}}
    api = start(*project(settings, files), env={"SHADOWED": "server"})

    for graph in ("file", "module", "described"):
        seen = api.run(None, graph, input={})["seen"]
        assert seen == [1, "one two", "one two #1", "line\nnext\nlast", "fallback", "", "file"]
    assert api.run(None, "bare", input={})["seen"] == "bare"
    assert api.call("GET", "/assistants/described")["description"] == "Says its variables"
    log = api.server.log()
    assert all(word in log for word in ("python_version", "has no effect", "anthropic"))


EMBEDS = """
async def embed(texts):
    return [[text.count("cat") + 0.01, text.count("dog") + 0.01] for text in texts]
"""
REMEMBERS = """
from plain import graph_of

def node(state, *, store):
    store.put(("pets",), "graph's", {"text": "dog", "note": "cat cat cat"})
    store.put(("kept",), "for ever", {}, ttl=None)
    return {"seen": [item.key for item in store.search(("pets",), query="cat")]}

graph = graph_of(node)
"""


def test_the_stores_index_and_time_to_live_hold_at_both_doors(start, project):
    store = {
        "index": {"embed": "./embeds.py:embed", "dims": 2, "fields": ["text"]},
        "ttl": {"default_ttl": 60, "refresh_on_read": False},
    }
    files = {"embeds.py": EMBEDS, "remembers.py": REMEMBERS}
    api = start(*project({"store": store, "graphs": {"remembers": "./remembers.py:graph"}}, files))
    api.put_item(["pets"], "client's", {"text": "cat", "note": "dog dog dog"})

    def search(*prefix, **fields):
        return api.call("POST", "/store/items/search", {"namespace_prefix": prefix, **fields})["items"]

    assert api.run(None, "remembers", input={})["seen"] == ["client's", "graph's"]
    found = search("pets", query="dog")
    assert [item["key"] for item in found] == ["graph's", "client's"]
    assert [round(item["score"], 1) for item in found] == [1, 0]
    for item in search("pets"):  # they have been read, and not refreshed
        life = datetime.fromisoformat(item["expires_at"]) - datetime.fromisoformat(item["updated_at"])
        assert life.total_seconds() == 3600
    assert [item.get("expires_at") for item in search("kept")] == [None]


def test_a_providers_name_embeds_through_langchain(start, project, embedder):
    """LangChain's own package is large, so one function of it is stood in for; the client is the real one."""
    stand_in = (
        "from langchain_openai import OpenAIEmbeddings\n\n"
        "def init_embeddings(name):\n"
        "    return OpenAIEmbeddings(model=name.removeprefix('openai:'), check_embedding_ctx_length=False)\n"
    )
    files = {"langchain/__init__.py": "", "langchain/embeddings.py": stand_in}
    index = {"embed": "openai:small", "dims": 3}
    env = {"OPENAI_BASE_URL": embedder.url, "OPENAI_API_KEY": "unused"}
    api = start(*project({"store": {"index": index}, "env": env}, files))

    answer = api.send("POST", "/store/items/search", {"namespace_prefix": ["pets"], "query": "cat"})

    assert '\\"store.index.dims\\" is 3, but the model gave' in answer.text


def test_threads_expire_by_default_and_pages_and_headers_get_through(start, project):
    cors = {
        "allow_origin_regex": r"https://[a-z]+\.app\.example",
        "allow_methods": ["GET"],
        "allow_credentials": True,
        "expose_headers": ["x-extra"],
    }
    settings = {
        "graphs": {"headers": "./headers.py:graph"},
        "checkpointer": {"ttl": {"strategy": "delete", "default_ttl": 0.001}},
        "http": {"cors": cors, "configurable_headers": {"excludes": ["x-private-*"]}},
    }
    sees = SEES.format("sorted(key for key in config['configurable'] if key.startswith('x-'))")
    api = start(*project(settings, {"headers.py": sees}))
    api.call("POST", "/threads", {"thread_id": "kept", "ttl": {"ttl": 60}})
    api.call("POST", "/threads", {"thread_id": "made"})
    api.http.headers.update({"x-team": "ops", "x-private-note": "no", "x-api-key": "no"})

    assert api.run("run", "headers", input={})["seen"] == ["x-team"]
    wait_until(lambda: api.search() == ["kept"], "the other threads to expire")
    asked = api.send("OPTIONS", "/threads", headers={"origin": "https://eu.app.example"}).headers
    assert asked["access-control-allow-methods"] == "GET"
    assert asked["access-control-allow-credentials"] == "true"
    assert asked["access-control-expose-headers"].endswith("x-extra")
    assert api.send("GET", "/info", headers={"origin": "https://eu.app.example.evil.test"}).status_code == 403


CALLS_ITS_SERVER = """
from langgraph_sdk import get_client
from plain import graph_of

client = get_client()

async def node(state):
    thread = await get_client().threads.create()
    events = [event.data async for event in client.runs.stream(thread["thread_id"], "plain", input={})]
    return {"seen": [thread["thread_id"], events[1:]]}

graph = graph_of(node)
"""


def test_a_client_with_no_url_reaches_the_server_that_hosts_it(start, project):
    graphs = {"plain": "./plain.py:graph", "caller": "./caller.py:graph"}
    api = start(*project({"graphs": graphs}, {"caller.py": CALLS_ITS_SERVER}))

    thread, events = api.run(None, "caller", input={})["seen"]

    assert {"seen": "plain"} in events
    assert api.state(thread)["values"] == {"seen": "plain"}


GUARDS = """
from langgraph_sdk import Auth
from plain import graph_of

auth = Auth()

class Account:
    def __init__(self, identity):
        self.identity = identity

@auth.authenticate
def authenticate(authorization):
    assert authorization
    return Account(authorization)

async def factory(runtime):
    name = runtime.ensure_user().identity
    return graph_of(lambda state: {"seen": name})
"""


def test_with_handlers_and_no_key_nothing_else_is_open_and_factories_know_the_user(start, project):
    settings = {
        "graphs": {"made": "./guards.py:factory"},
        "auth": {"path": "./guards.py:auth"},
        "checkpointer": {"serde": {"allowed_msgpack_modules": None, "allowed_json_modules": [["a", "B"]]}},
    }
    api = start(*project(settings, {"guards.py": GUARDS}))
    assert api.send("POST", "/threads", {}).status_code == 401
    api.http.headers["authorization"] = "ada"

    assert api.run("t", "made", input={}) == {"seen": "ada"}
    assert api.history("t")[0]["values"] == {"seen": "ada"}
    api.update_state("t", {"seen": "edited"})
    assert api.call("GET", "/assistants/made/graph")["nodes"]
    assert api.send("GET", "/respool/threads/t/events").status_code == 401


def test_the_log_says_how_to_build_the_ui_which_is_then_served(start, project, tmp_path):
    (tmp_path / "entrypoint.js").write_text("// of the settings")
    ui = {"ui": {"plain": "./it's.tsx", "other": "./ui.tsx"}, "ui_config": {"shared": ["nuqs"]}}
    api = start(*project(ui), settings='[ui]\nother = "."', env={"RESPOOL__LOG__FORMAT": "text"})

    [line] = [line for line in api.server.log().splitlines() if "the UI of" in line]
    assert shlex.split(line.partition("the UI of plain is not built yet; run: ")[2]) == [
        *("cd", str(tmp_path / "project"), "&&"),
        """LANGGRAPH_UI={"other":"./ui.tsx","plain":"./it's.tsx"}""",
        'LANGGRAPH_UI_CONFIG={"shared":["nuqs"]}',
        *("npx", "@langchain/langgraph-ui", "build", "-o", ".langgraph_api/ui"),
    ]
    assert api.send("POST", "/ui/plain", {"name": "card"}).status_code == 404

    built = tmp_path / "project/.langgraph_api/ui/public/plain"
    built.mkdir(parents=True)
    (built / "entrypoint.js").write_text("// of the project")
    assert "__LGUI_plain.render(" in api.send("POST", "/ui/plain", {"name": "card"}).text
    assert api.send("GET", "/ui/plain/entrypoint.js").text == "// of the project"
    assert api.send("GET", "/ui/other/entrypoint.js").text == "// of the settings"


def test_a_project_can_turn_its_ui_off(start, project):
    settings = {"ui": {"plain": "./ui.tsx"}, "http": {"disable_ui": True}}
    api = start(*project(settings, {".langgraph_api/ui/public/plain/entrypoint.js": "// built"}))
    assert api.send("GET", "/ui/plain/entrypoint.js").status_code == 404
