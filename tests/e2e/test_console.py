"""The console in Chromium, as a person uses it. Most tests look at the sample of `respool demo`."""

import re
from contextlib import contextmanager
from datetime import datetime, timedelta
from urllib.parse import quote

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from playwright.sync_api import Page, expect

from respool import RespoolSaver
from tests.e2e.api import Api, as_user
from tests.e2e.credentials import LOCKED, holding, new_key
from tests.e2e.facts import Facts
from tests.e2e.stand_ins import WordByWordModel
from tests.e2e.store import Store, keys
from tests.e2e.waiting import PATIENCE_SECONDS, wait_until
from tools.servers import Server, respool_binary

HOSTILE = (
    '<img src=x onerror="window.ran=1"><script>window.ran=1</script><a href="javascript:ran=1">&amp;</a>'
)


@contextmanager
def running_demo():
    with Server([respool_binary(), "demo", "--port", "0"]) as server, Api(server) as api:
        yield api


@pytest.fixture(scope="module")
def demo():
    """For the tests that change nothing."""
    with running_demo() as api:
        yield api


@pytest.fixture
def own_demo():
    with running_demo() as api:
        yield api


@pytest.fixture
def model():
    with WordByWordModel() as scripted:
        yield scripted


class Console:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.messages = page.get_by_role("log").locator(".bubble")
        self.checkpoints = page.get_by_role("listbox", name="Checkpoints").get_by_role("option")
        self.memories = page.get_by_role("listbox", name="Memories").get_by_role("option")
        self.details = page.get_by_role("tabpanel")
        self.dialog = page.get_by_role("dialog")

    def open(self, api: Api, place: str = "") -> None:
        self.page.goto(f"{api.server.url}/#/{place}")

    def press(self, name: str) -> None:
        # The browser chooses anew at each try, since a dialog may be about to close.
        within = self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        within.get_by_role("button", name=name, exact=True).first.click()

    def fill(self, label: str, text: str) -> None:
        self.page.get_by_label(label, exact=True).fill(text)

    def tab(self, name: str) -> None:
        self.page.get_by_role("tab", name=name).last.click()

    def slide(self, to: int) -> None:
        self.page.get_by_role("slider").fill(str(to))

    def lists(self, *threads: str) -> None:
        expect(self.page.locator(".thread-row code")).to_have_text(threads)

    def has_status(self, status: str) -> None:
        expect(self.page.locator(".title-bar .badge").first).to_have_text(status)


@pytest.fixture
def console(browser):
    """Fails the test at any exception in the page, and at anything that its policy had to block."""
    with browser.new_page(viewport={"width": 1400, "height": 1100}) as page:
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: re.search("Security Policy|Trusted", line.text) and faults.append(line)
        )
        yield Console(page)
        assert faults == []


def test_threads_are_found_by_user_text_error_status_and_time(console, demo):
    console.open(demo)
    expect(console.page.get_by_text("Scripted model")).to_be_visible()
    console.fill("User", "user-3")
    console.lists("office-day", "night-train")
    console.fill("Error", "could not be read")
    console.lists("night-train")

    console.open(demo, "threads?status=interrupted")
    console.lists("needs-approval")
    console.fill("Until", f"{datetime.now() - timedelta(days=2):%Y-%m-%dT%H:%M}")
    expect(console.page.get_by_text("No thread matches")).to_be_visible()
    console.page.get_by_role("link", name="Clear the filters").click()
    expect(console.page.locator(".thread-row")).to_have_count(7)

    console.open(demo, "threads?text=weekend-trip&status=idle")
    console.lists("weekend-trip")
    console.fill("Text, or a thread's id", "龙井")
    console.lists("hangzhou")
    console.fill("Text, or a thread's id", "DEMO-1")
    console.lists("weekend-trip")
    console.page.locator(".thread-row").click()
    expect(console.messages.last).to_contain_text("DEMO-1")  # on the branch that the fork left behind


def test_a_link_with_a_malformed_time_says_what_is_wrong(console, demo):
    console.open(demo, "threads?since=week-2")
    expect(console.page.get_by_role("alert")).to_contain_text('"since" must be a time such as')
    console.page.get_by_role("link", name="Clear the filters").click()
    expect(console.page.locator(".thread-row")).to_have_count(7)


def test_scrubbing_moves_the_chat_the_graph_and_the_diff_and_the_address_keeps_the_place(console, demo):
    console.open(demo, "threads/weekend-trip?tab=Changes")
    expect(console.messages).to_have_count(8)
    expect(console.checkpoints).to_have_count(25)
    lit = console.page.get_by_role("figure", name="Graph").locator(".active")

    console.slide(2)
    expect(console.messages).to_have_text(["I live in Lyon and always travel with my bike."])
    expect(lit).to_have_text("agent")
    console.page.keyboard.press("ArrowRight")
    expect(lit).to_have_text("remember")
    expect(console.details).to_contain_text("/messages/1")
    expect(console.details.locator("ins")).to_contain_text(["Good to know."])

    third = demo.call("GET", "/respool/threads/weekend-trip/checkpoints")["checkpoints"][3]
    expect(console.page).to_have_url(re.compile(f"at={third['id']}"))
    console.page.reload()
    expect(console.messages).to_have_count(2)


def test_two_branches_are_compared_and_the_scrubber_stays_on_the_chosen_one(console, demo):
    console.open(demo, "threads/weekend-trip?tab=Changes")
    console.press("Pin to compare")
    console.checkpoints.nth(19).click()
    expect(console.details.locator("del").filter(has_text="Is there a later one?")).to_be_visible()
    expect(console.details.locator("ins").filter(has_text="Book the 08:08")).to_be_visible()

    console.page.keyboard.press("Home")
    expect(console.messages).to_have_count(0)
    console.page.keyboard.press("End")
    expect(console.messages.last).to_contain_text("DEMO-1")


def test_a_link_that_compares_with_a_lost_checkpoint_still_shows_the_thread(console, demo):
    console.open(demo, "threads/weekend-trip?tab=State&from=pruned")
    expect(console.messages).to_have_count(8)
    expect(console.details).to_contain_text("Assistant: calls find_trains")


def test_a_run_shows_its_prompts_tokens_tool_calls_state_and_events(console, demo):
    console.open(demo, "threads/weekend-trip")
    console.slide(10)
    tool = console.details.locator(".call").filter(has_text=re.compile("^find_trains"))
    tool.locator("summary").first.click()
    expect(tool).to_contain_text("bike_spaces")
    asking = console.details.locator(".call").filter(has_text=re.compile(r"\d+ in · \d+ out.* m?s")).first
    asking.locator("summary").first.click()
    expect(asking).to_contain_text("About the traveller: Lives in Lyon")

    console.tab("State")
    expect(console.details).to_contain_text("User: Find me a Saturday train")
    console.tab("Events")
    expect(console.details).to_contain_text("run_queued")


def test_replay_passes_the_same_graph_and_names_the_step_at_which_another_differs(console, demo):
    console.open(demo, "threads/weekend-trip")
    console.press("Replay")
    expect(console.dialog.get_by_role("status")).to_contain_text("identical")

    console.dialog.get_by_label("With the graph").select_option("concierge_draft")
    expect(console.dialog).to_contain_text("Step 2, agent: the prompt differs")
    expect(console.dialog.locator("ins")).to_have_text(["Always name the cheapest train first."])
    console.press("Go there")
    expect(console.messages).to_have_count(1)


def test_a_fact_leads_to_its_message_and_its_readers_and_the_slider_shows_what_it_was(console, demo):
    console.open(demo, "memory")
    console.page.get_by_role("link", name="user-1", exact=True).click()
    profile = console.page.get_by_role("region", name="Profile")
    expect(profile).to_contain_text("cycling, photography")
    expect(profile).to_contain_text("Grenoble")
    relations = console.page.get_by_role("figure", name="Relations")
    expect(relations).to_contain_text("grenoble")
    console.fill("Search memories", "lives in gre")
    console.memories.filter(has_text="Lives in Grenoble").click()
    console.fill("Search memories", "")
    source = console.page.get_by_role("region", name="Source")
    expect(source).to_contain_text("I have moved to Grenoble")
    expect(console.page.get_by_role("region", name="Used by")).to_contain_text("needs-approval")

    console.slide(3)
    expect(console.memories).to_have_count(3)
    expect(relations).to_contain_text("lyon")
    expect(relations).not_to_contain_text("grenoble")
    source.get_by_role("link", name="Open in weekend-trip").click()
    expect(console.page.locator(".message[aria-current]")).to_contain_text("I live in Lyon")


def test_an_interrupt_is_answered_and_a_failed_job_is_retried(console, own_demo):
    console.open(own_demo, "threads/needs-approval")
    expect(console.page.get_by_role("region", name="Interrupt")).to_contain_text("Book this train?")
    console.press("Yes")
    expect(console.messages.last).to_contain_text("Booked")
    console.has_status("idle")

    console.open(own_demo, "overview")
    expect(console.page.get_by_role("row", name="Tool calls").get_by_role("cell").nth(1)).to_have_text("3")
    expect(console.page.get_by_role("figure", name="Requests a second")).to_contain_text(re.compile("[1-9]"))
    console.press("Retry")
    expect(console.page.get_by_role("region", name="Failed jobs")).to_contain_text("None.")
    console.open(own_demo, "memory/user-3")
    expect(console.memories.first).to_contain_text("Needs a lower bunk")


def test_a_new_thread_streams_its_answer_and_takes_chinese(console, api, model):
    console.open(api)
    expect(console.page.get_by_text("No threads yet")).to_be_visible()
    console.press("New thread")
    console.dialog.get_by_label("Graph").select_option("chatbot")
    console.press("Create")

    model.dictate("渡轮 中午 出发。")
    console.fill("Message", "几点出发？")
    console.page.keyboard.press("Enter")
    model.let_go(2)
    expect(console.messages).to_have_text(["几点出发？", "渡轮 中午"])
    console.has_status("busy")
    model.let_go()
    console.has_status("idle")
    expect(console.messages).to_have_text(["几点出发？", "渡轮 中午 出发。"])


def test_editing_forks_the_thread_and_keeps_the_old_branch(console, api):
    for text in ["one", "two", "three"]:
        api.say("t", text)
    console.open(api, "threads/t")
    console.page.get_by_role("button", name="Edit this message").nth(2).click()
    console.dialog.get_by_label("User's message").fill("deux")
    console.press("Fork")
    expect(console.messages).to_have_text(["one", "one", "deux", "deux"])
    assert api.texts("t") == ["one", "one", "deux", "deux"]

    console.checkpoints.nth(8).click()
    expect(console.messages).to_have_count(6)
    console.press("Edit and fork")
    console.tab("State")
    console.dialog.get_by_label("Values by channel").fill("{")
    console.press("Fork")
    expect(console.dialog.get_by_role("alert")).to_contain_text("JSON")
    console.dialog.get_by_label("Values by channel").fill('{"messages": "four"}')
    console.dialog.get_by_role("checkbox").uncheck()
    console.press("Fork")
    expect(console.messages).to_have_text(["one", "one", "two", "two", "three", "three", "four"])


def test_edits_and_deletions_of_memory_are_undone_and_lose_no_digit(console, api):
    api.call("POST", "/v3/memories/add/", {"messages": "Drinks tea", "user_id": "用户", "infer": False})
    api.put_item(["profiles", "用户"], "card", {"number": 2**63 - 1, "city": "Lyon"})
    console.open(api, f"memory/{quote('用户')}")
    fact = console.memories.filter(has_text="Drinks")

    fact.click()
    console.press("Edit")
    console.fill("New value", "Drinks coffee")
    console.press("Save")
    expect(fact).to_contain_text("Drinks coffee")
    console.press("Undo")
    expect(fact).to_contain_text("Drinks tea")
    console.press("Delete")
    expect(fact).to_have_count(0)
    console.press("Undo")
    expect(fact).to_contain_text("Drinks tea")
    found = api.call("POST", "/v3/memories/search/", {"query": "tea", "filters": {"user_id": "用户"}})
    assert [each["memory"] for each in found["results"]] == ["Drinks tea"]

    console.memories.filter(has_text="Lyon").click()
    console.press("Edit")
    console.fill("New value", console.page.get_by_label("New value").input_value().replace("Lyon", "Nice"))
    console.press("Save")
    wait_until(lambda: api.item(["profiles", "用户"], "card")["city"] == "Nice", "the edit")
    assert api.item(["profiles", "用户"], "card")["number"] == 2**63 - 1


def test_an_edit_of_a_fact_does_not_overwrite_a_change_made_meanwhile(console, api):
    facts = Facts(api)
    memory = facts.note("Drinks tea")
    console.open(api, "memory/u1")
    console.memories.click()
    console.press("Edit")
    console.fill("New value", "Drinks milk")

    facts.update(memory, text="Drinks coffee")
    console.press("Save")

    expect(console.page.get_by_role("alert")).to_contain_text("read it again")
    assert facts.texts() == ["Drinks coffee"]


def test_an_edited_document_keeps_its_indexing_and_its_time_to_live(console, api):
    store, place = Store(api), ["notes", "ada"]
    store.put(place, "k", {"city": "Lyon", "pin": "walrus"}, index=["city"], ttl=6000, ttl_left=60)

    def expiry() -> datetime:
        return datetime.fromisoformat(store.get(place, "k", refresh_ttl=False)["expires_at"])

    before = expiry()
    console.open(api, "memory/ada")
    console.memories.click()
    console.press("Edit")
    console.fill("New value", '{"city": "Nice", "pin": "walrus"}')
    console.press("Save")
    expect(console.memories).to_contain_text("Nice")

    assert abs(expiry() - before) < timedelta(minutes=30)
    assert store.matches(place, "walrus", mode="keyword") == []
    assert keys(store.matches(place, "Nice", mode="keyword")) == ["k"]
    assert expiry() - before > timedelta(minutes=5000)  # the search began the whole time again

    edit = {"namespace": place, "key": "k", "value": {}}
    assert api.send("POST", "/respool/store/edit", edit | {"if_version": 1}).status_code == 409
    assert api.send("POST", "/respool/store/edit", edit | {"key": "other"}).status_code == 404


def test_a_locked_server_asks_for_a_key_and_asks_again_once_it_is_revoked(console, start):
    api = start(env=LOCKED)
    admin, reader = holding(api, LOCKED["RESPOOL_API_KEY"]), new_key(api, "read_only")
    admin.say("private", "hello")
    console.open(api, "threads/private")
    console.fill("API key", "wrong")
    console.press("Sign in")
    expect(console.page.get_by_role("alert")).to_contain_text("refused")

    console.fill("API key", reader["key"])
    console.press("Sign in")
    expect(console.messages).to_have_text(["hello", "hello"])
    assert reader["key"] not in console.page.url
    console.fill("Message", "mine")
    console.press("Send")
    expect(console.page.get_by_role("alert")).to_be_visible()
    expect(console.page.get_by_label("Message", exact=True)).to_have_value("mine")

    admin.call("DELETE", f"/respool/keys/{reader['id']}")
    expect(console.page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_html_and_script_stay_text_wherever_they_are_stored(console, api):
    api.say(HOSTILE, HOSTILE, config=as_user(HOSTILE))
    api.call("POST", "/v3/memories/add/", {"messages": HOSTILE, "user_id": HOSTILE, "infer": False})
    planted = console.page.locator("main img, main script, main a[href^=javascript]")

    console.open(api)
    expect(console.page.locator(".thread-row strong")).to_have_text(HOSTILE)
    console.page.locator(".thread-row").click()
    expect(console.messages).to_have_text([HOSTILE, HOSTILE])
    for tab in ["Changes", "State"]:
        console.tab(tab)
        expect(console.details).to_contain_text(HOSTILE[:40])
        assert planted.count() == 0
    console.page.get_by_title("This user's memory").click()
    console.memories.click()
    expect(console.page.get_by_role("region", name="Source")).to_contain_text(HOSTILE)
    assert (planted.count(), console.page.evaluate("window.ran")) == (0, None)

    policy = api.send("GET", "/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "require-trusted-types-for" in policy and "unsafe" not in policy


def test_a_thread_that_python_writes_shows_live_with_the_paths_that_it_took(console, api):
    builder = StateGraph(MessagesState).add_node("greet", lambda _: {"messages": [AIMessage("Hello")]})
    with RespoolSaver.from_conn_string(api.server.url) as saver:
        graph = builder.add_edge(START, "greet").compile(checkpointer=saver)
        config = {"configurable": {"thread_id": "py"}}
        graph.invoke({"messages": ["Hi"]}, config)
        console.open(api, "threads/py")
        expect(console.messages).to_have_text(["Hi", "Hello"])
        graph.invoke({"messages": ["Again"]}, config)

    expect(console.messages).to_have_text(["Hi", "Hello", "Again", "Hello"])
    expect(console.details).to_contain_text("greet")
    expect(console.page.get_by_role("figure", name="Graph").locator(".ran")).to_have_text("greet")
    expect(console.page.get_by_role("button", name="Edit and fork")).to_be_disabled()
    console.tab("Changes")
    expect(console.details.locator("ins")).to_contain_text(["Hello"])


def test_a_long_thread_draws_only_what_is_in_view_and_fits_a_phone(console, api):
    for turn in range(60):
        api.say("long", f"turn {turn}")
    console.page.set_viewport_size({"width": 360, "height": 700})
    console.open(api, "threads/long")
    expect(console.messages).to_have_count(20)
    console.press("Show more of 100 earlier messages")
    expect(console.messages).to_have_count(80)

    console.tab("History")
    expect(console.checkpoints.last).to_have_attribute("aria-posinset", "180")
    assert console.checkpoints.count() < 40
    assert console.page.evaluate("document.documentElement.scrollWidth") == 360
