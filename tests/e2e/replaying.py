"""The routes that find, read, replay and fork what threads recorded."""

from tests.e2e.api import Api, thread_path


class Replays:
    def __init__(self, api: Api) -> None:
        self.api = api

    def runs(self, **filters) -> list[dict]:
        """Every page."""
        found, cursor = [], None
        while True:
            page = self._post("runs/search", cursor=cursor, **filters)
            found += page["runs"]
            if not (cursor := page["cursor"]):
                return found

    def steps(self, thread: str, **fields) -> list[dict]:
        return self._post("steps", thread_id=thread, **fields)["steps"]

    def diff(self, thread: str, start: str, end: str | None = None) -> list[dict]:
        return self._post("diff", thread_id=thread, to=end, **{"from": start})["changes"]

    def trace(self, namespace: list[str], key: str) -> dict:
        return self._post("store/trace", namespace=namespace, key=key)

    def replay(self, thread: str | None = None, **fields) -> dict:
        return self._post("replay", thread_id=thread, **fields)

    def fork(self, thread: str | None = None, **fields) -> dict:
        return self._post("fork", thread_id=thread, **fields)

    def export(self, thread: str) -> str:
        response = self.api.send("GET", f"/respool{thread_path(thread)}/export")
        assert response.status_code == 200, response.text
        return response.text

    def _post(self, route: str, **body):
        return self.api.call("POST", f"/respool/{route}", body)


def calls_in(steps: list[dict], kind: str) -> list[dict]:
    return [
        call for step in steps for task in step["tasks"] for call in task["calls"] if call["kind"] == kind
    ]
