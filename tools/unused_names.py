"""Finds using-declarations and namespace aliases that their .cpp file never uses.

clang-tidy looks for them only in the file that it is given, which here is a batch, and parsing each source
again would double its time. So this reads the text.
"""

import re
from collections.abc import Iterator

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_LITERAL = r"""\bR"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])+'(?!\w)"""
_NOT_CODE = re.compile(f"{_COMMENT}|{_LITERAL}", re.DOTALL)
# An indented using-declaration may be a class's, which needs no use.
_DECLARATION = re.compile(
    r"^(?:using [\w:]+::(?P<name>\w+);| *namespace (?P<alias>\w+) =[^;]*;)", re.MULTILINE
)
_UNQUALIFIED = r"(?<![\w.])(?<!::)(?<!->)"


def unused_names(source: str) -> Iterator[tuple[int, str]]:
    """The line and the name of each."""
    code = _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), source)
    for found in _DECLARATION.finditer(code):
        name = found["name"] or found["alias"]
        use = rf"{name}\b" if found["name"] else rf"{name}(::|;)"
        if not re.search(_UNQUALIFIED + use, code[found.end() :]):
            yield code.count("\n", 0, found.start()) + 1, name
