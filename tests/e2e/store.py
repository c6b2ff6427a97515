"""Long-term memory's routes, with the fields that the official SDK lacks."""

from datetime import UTC, datetime

from tests.e2e.api import Api


def now() -> str:
    return datetime.now(UTC).isoformat()


def keys(items: list[dict]) -> list[str]:
    return [item["key"] for item in items]


def putting(namespace: list[str], key: str, value: dict, **fields) -> dict:
    """One operation of a batch."""
    return {"op": "put", "namespace": namespace, "key": key, "value": value, **fields}


class Store:
    def __init__(self, api: Api) -> None:
        self.api = api

    def try_put(self, namespace: list[str], key: str, value: dict | None, headers=None, **fields):
        """The response to a put, or to a delete if `value` is None."""
        body = {"namespace": namespace, "key": key, "value": value, **fields}
        return self.api.send(
            "DELETE" if value is None else "PUT", "/store/items", body, headers=headers or {}
        )

    def put(self, namespace: list[str], key: str, value: dict | None, **fields) -> int:
        """Returns the new version."""
        response = self.try_put(namespace, key, value, **fields)
        assert response.status_code == 204, response.text
        return int(response.headers["etag"].strip('"'))

    def get(self, namespace: list[str], key: str, **fields) -> dict | None:
        params = {"namespace": ".".join(namespace), "key": key, **fields}
        return self.api.call("GET", "/store/items", params=params)

    def search(self, prefix: list[str], **fields) -> list[dict]:
        return self.api.call("POST", "/store/items/search", {"namespace_prefix": prefix, **fields})["items"]

    def matches(self, prefix: list[str], query: str, **fields) -> list[dict]:
        """What a query finds, less the items with no score that fill up its page."""
        return [item for item in self.search(prefix, query=query, **fields) if "score" in item]

    def namespaces(self, **fields) -> list[list[str]]:
        return self.api.call("POST", "/store/namespaces", fields)["namespaces"]

    def batch(self, *operations: dict) -> list:
        return self._post("batch", operations=operations)

    def history(self, namespace: list[str], key: str, **fields) -> list[dict]:
        return self._post("history", namespace=namespace, key=key, **fields)["items"]

    def diff(self, prefix: list[str], start: str, **fields) -> list[dict]:
        return self._post("diff", namespace_prefix=prefix, **{"from": start}, **fields)["differences"]

    def try_undo(self, namespace: list[str], version: int):
        return self.api.send("POST", "/respool/store/undo", {"namespace": namespace, "version": version})

    def changes(self, prefix: list[str], **fields) -> dict:
        return self._post("changes", namespace_prefix=prefix, **fields)

    def _post(self, route: str, **body):
        return self.api.call("POST", f"/respool/store/{route}", body)
