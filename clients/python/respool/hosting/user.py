"""The user whom a project's `authenticate` has named, as its handlers and graphs see them."""

from collections.abc import Mapping
from typing import Any

USER_KEY = "langgraph_auth_user"

_STANDARD_FIELDS = ("identity", "display_name", "is_authenticated", "permissions")


class User(dict[str, Any]):
    """The SDK's BaseUser. Each field is both an item and an attribute."""

    def __init__(self, fields: Mapping[str, Any], original: object = None) -> None:
        defaults: dict[str, Any] = {
            "display_name": fields.get("identity"),
            "is_authenticated": True,
            "permissions": [],
        }
        super().__init__({**defaults, **fields})
        self._original = original

    @classmethod
    def of(cls, returned: object) -> "User":
        """`authenticate` may return an identity, a mapping or an object."""
        if isinstance(returned, str):
            return cls({"identity": returned})
        if isinstance(returned, Mapping):
            return cls(returned)
        slots = [name for kind in type(returned).__mro__ for name in getattr(kind, "__slots__", ())]
        names = [*_STANDARD_FIELDS, *getattr(returned, "__dict__", ()), *slots]
        public = [name for name in names if not name.startswith("_") and hasattr(returned, name)]
        return cls({name: getattr(returned, name) for name in public}, returned)

    @property
    def identity(self) -> str:
        return str(self["identity"])

    @property
    def display_name(self) -> str:
        return str(self["display_name"])

    @property
    def is_authenticated(self) -> bool:
        return bool(self["is_authenticated"])

    @property
    def permissions(self) -> list[str]:
        return list(self["permissions"] or ())

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if name.startswith("_") or not hasattr(self._original, name):
            raise AttributeError(f'the user has no field "{name}"')
        return getattr(self._original, name)
