"""The official Python langgraph-sdk. Every test runs with its synchronous and its asynchronous client."""

from datetime import datetime

import pytest
from langgraph_sdk import errors

from tests.e2e.api import echoed, id_of, saying, texts
from tests.e2e.stand_ins import Refusal, reply_to


@pytest.fixture
def sdk(connect, api):
    return connect(api.server.url)


@pytest.fixture
def thread(sdk) -> str:
    return sdk.threads.create()["thread_id"]


def ids(threads: list[dict]) -> list[str]:
    return [thread["thread_id"] for thread in threads]


def test_threads_are_created_read_searched_and_deleted(sdk):
    for name, team in [("a", "red"), ("b", "blue"), ("c", "red"), ("d", "red")]:
        created = sdk.threads.create(thread_id=name, metadata={"team": team})
    assert (created["status"], created["metadata"]) == ("idle", {"team": "red"})
    assert datetime.fromisoformat(created["created_at"]).tzinfo is not None
    assert sdk.threads.get("d") == created
    assert sdk.threads.create(thread_id="d", if_exists="do_nothing") == created

    assert ids(sdk.threads.search(metadata={"team": "red"})) == ["d", "c", "a"]
    assert ids(sdk.threads.search(metadata={"team": "red"}, offset=1, limit=1)) == ["c"]
    assert ids(sdk.threads.search(ids=["d", "b"], sort_by="thread_id", sort_order="asc")) == ["b", "d"]
    assert sdk.threads.search(status="busy") == []

    sdk.threads.delete("c")
    assert ids(sdk.threads.search(metadata={"team": "red"})) == ["d", "a"]
    with pytest.raises(errors.NotFoundError):
        sdk.threads.get("c")


def test_wait_returns_the_values_that_the_thread_then_has(sdk, thread):
    created = []
    values = sdk.runs.wait(thread, "echo", input=saying("你好"), on_run_created=created.append)

    assert [(message["type"], message["content"]) for message in values["messages"]] == [
        ("human", "你好"),
        ("ai", "你好"),
    ]
    assert sdk.threads.get(thread)["values"] == values
    assert sdk.threads.search(metadata={"graph_id": "echo"})[0]["values"] == values
    run = sdk.runs.get(thread, created[0]["run_id"])
    assert run["status"] == "success"
    assert texts(sdk.runs.wait(None, run["assistant_id"], input=saying("by id"))) == echoed(["by id"])


def test_a_run_streams_values_and_updates(sdk, thread):
    parts = list(sdk.runs.stream(thread, "chatbot", input=saying("hi"), stream_mode=["values", "updates"]))

    assert [part.event for part in parts][:4] == ["metadata", "values", "updates", "values"]
    assert sdk.runs.get(thread, parts[0].data["run_id"])["status"] == "success"
    assert texts(parts[1].data) == ["hi"]
    assert [texts(update) for update in parts[2].data.values()] == [[reply_to("hi")]]
    assert parts[3].data == sdk.threads.get_state(thread)["values"]


def test_streamed_tokens_add_up_to_the_stored_message(sdk, thread):
    question = "贝多芬写了几部交响曲？And which is the longest?"
    parts = sdk.runs.stream(thread, "chatbot", input=saying(question), stream_mode="messages-tuple")
    chunks = [part.data[0] for part in parts if part.event == "messages"]

    stored = sdk.threads.get_state(thread)["values"]["messages"][-1]
    assert len(chunks) > 1
    assert "".join(chunk["content"] for chunk in chunks) == stored["content"] == reply_to(question)
    assert {chunk["id"] for chunk in chunks} == {stored["id"]}


def test_background_runs_queue_and_are_joined(sdk, thread, model):
    gate = model.hold()
    first, second = (sdk.runs.create(thread, "chatbot", input=saying(text))["run_id"] for text in "12")
    gate.wait_for(1)
    listed = [(run["run_id"], run["status"]) for run in sdk.runs.list(thread)]
    assert listed == [(second, "pending"), (first, "running")]
    assert sdk.threads.get(thread)["status"] == "busy"

    gate.open()
    assert texts(sdk.runs.join(thread, second)) == ["1", reply_to("1"), "2", reply_to("2")]
    assert texts(sdk.runs.join(thread, first)) == ["1", reply_to("1")]
    assert [run["run_id"] for run in sdk.runs.list(thread, status="success", offset=1)] == [first]
    assert sdk.threads.get(thread)["status"] == "idle"


def test_a_cancelled_run_commits_no_answer_and_frees_the_thread(sdk, thread, model):
    gate = model.hold()
    run = sdk.runs.create(thread, "chatbot", input=saying("one"))["run_id"]
    gate.wait_for(1)

    sdk.runs.cancel(thread, run, wait=True)
    assert sdk.runs.get(thread, run)["status"] == "interrupted"
    gate.open()
    assert texts(sdk.runs.wait(thread, "chatbot", input=saying("two"))) == ["one", "two", reply_to("two")]


def test_history_is_paged_newest_first(sdk, thread):
    for text in "abcd":
        sdk.runs.wait(thread, "echo", input=saying(text))

    pages = [sdk.threads.get_history(thread, limit=5)]
    while pages[-1]:
        pages.append(sdk.threads.get_history(thread, limit=5, before=pages[-1][-1]["checkpoint"]))

    states = [state for page in pages for state in page]
    assert [len(page) for page in pages] == [5, 5, 2, 0]
    assert [state["metadata"]["step"] for state in states] == list(range(10, -2, -1))
    assert [state["metadata"]["source"] for state in states] == ["loop", "loop", "input"] * 4
    parents = [state["parent_checkpoint"] for state in states]
    assert parents == [state["checkpoint"] for state in states[1:]] + [None]
    assert sdk.threads.get_history(thread, limit=5, before=id_of(states[4])) == pages[1]
    assert sdk.threads.get_history(thread, metadata={"source": "input"}) == states[2::3]


def test_an_old_checkpoint_is_read_and_forked(sdk, thread):
    sdk.runs.wait(thread, "echo", input=saying("one"))
    old = sdk.threads.get_state(thread)
    sdk.runs.wait(thread, "echo", input=saying("two"))
    tip = sdk.threads.get_state(thread)

    assert sdk.threads.get_state(thread, checkpoint=old["checkpoint"]) == old
    by_id = sdk.runs.wait(thread, "echo", input=saying("x"), checkpoint_id=id_of(old))
    by_object = sdk.runs.wait(thread, "echo", input=saying("y"), checkpoint=old["checkpoint"])

    assert (texts(by_id), texts(by_object)) == (echoed(["one", "x"]), echoed(["one", "y"]))
    assert sdk.threads.get_state(thread, checkpoint_id=id_of(tip)) == tip


def test_an_edited_question_is_answered_again(sdk, thread):
    sdk.runs.wait(thread, "echo", input=saying("tpyo"))
    asked = sdk.threads.get_history(thread)[1]
    mended = {**asked["values"]["messages"][0], "content": "typo"}

    edit = sdk.threads.update_state(thread, {"messages": [mended]}, checkpoint=asked["checkpoint"])
    state = sdk.threads.get_state(thread)

    assert (id_of(state), state["metadata"]["source"]) == (id_of(edit), "update")
    assert state["next"] == asked["next"]
    assert texts(sdk.runs.wait(thread, "echo", checkpoint=edit["checkpoint"])) == echoed(["typo"])


def test_store_items_are_put_read_and_deleted(sdk):
    alice, value = ["users", "Alice"], {"course": "计算机组成原理", "sports": "跑步", "food": "酸奶"}
    sdk.store.put_item(alice, "preferences", {"food": "tea"})
    first = sdk.store.get_item(alice, "preferences")
    sdk.store.put_item(alice, "preferences", value)

    item = sdk.store.get_item(alice, "preferences")
    assert (item["namespace"], item["key"], item["value"]) == (alice, "preferences", value)
    assert item["created_at"] == first["created_at"] < item["updated_at"]
    assert sdk.store.get_item(["users", "Bob"], "preferences") is None

    sdk.store.delete_item(alice, "preferences")
    assert sdk.store.get_item(alice, "preferences") is None


def test_refusals_are_typed_errors_that_name_the_cause(sdk, thread, model, runner):
    # The SDK's `wait` raises plain httpx errors whatever the server sends, so these runs use `create`.
    with pytest.raises(errors.NotFoundError, match="missing"):
        sdk.runs.create("missing", "echo", input=saying("hi"))
    with pytest.raises(errors.NotFoundError, match="ehco"):
        sdk.runs.create(thread, "ehco", input=saying("hi"))
    with pytest.raises(errors.NotFoundError, match="nowhere"):
        sdk.runs.create(thread, "echo", input=saying("hi"), checkpoint_id="nowhere")
    with pytest.raises(errors.ConflictError, match=thread):
        sdk.threads.create(thread_id=thread)
    unknown_role = {"messages": [{"role": "robot", "content": "hi"}]}
    if runner == "hosted":  # only the graph's own code can judge its input
        run = sdk.runs.create(thread, "echo", input=unknown_role)["run_id"]
        assert "robot" in sdk.runs.join(thread, run)["__error__"]["message"]
    else:
        with pytest.raises((errors.BadRequestError, errors.UnprocessableEntityError), match="robot"):
            sdk.runs.create(thread, "echo", input=unknown_role)

    model.hold()
    sdk.runs.create(thread, "chatbot", input=saying("one"))
    with pytest.raises(errors.ConflictError):
        sdk.runs.create(thread, "chatbot", input=saying("two"), multitask_strategy="reject")
    with pytest.raises(errors.ConflictError):
        sdk.threads.update_state(thread, saying("three"))


def test_a_failed_run_reaches_the_client(sdk, thread, model, runner):
    model.script = lambda _: Refusal(400, "the prompt is too long")

    parts = list(sdk.runs.stream(thread, "chatbot", input=saying("hi")))

    [failure] = [part.data for part in parts if part.event == "error"]
    assert failure["error"] == ("node_failed" if runner == "hosted" else "model_refused")
    assert "the prompt is too long" in failure["message"]
    assert sdk.runs.join(thread, parts[0].data["run_id"]) == {"__error__": failure}
    assert sdk.threads.get(thread)["status"] == "error"


def test_the_key_is_accepted_and_a_wrong_one_is_a_typed_error(connect, start):
    url = start(env={"RESPOOL_API_KEY": "right-key"}).server.url

    assert connect(url, "right-key").threads.search() == []
    with pytest.raises(errors.AuthenticationError):
        connect(url, "wrong-key").threads.search()
