"""Every build opens, whole, the folder that was stored for each format version.

If this fails after a change to events/, that change breaks people's folders; docs/storage.md says which are
safe. If it fails only with the stored derived.mdb, raise kDerivedLayout in persistence/derived_store.cpp.
"""

import json
import lzma
import shutil
import tarfile

import pytest

from tests.e2e.api import echoed
from tests.e2e.upkeep.stored_folder import FIXTURES, all_in, hold_off_compaction


def cut_to(stored, found):
    """`found`, less the members that later builds have added."""
    if isinstance(stored, dict) and isinstance(found, dict):
        return {name: cut_to(stored[name], found[name]) for name in stored if name in found}
    if isinstance(stored, list) and isinstance(found, list) and len(stored) == len(found):
        return [cut_to(*pair) for pair in zip(stored, found, strict=True)]
    return found


@pytest.mark.parametrize("derived", ["stored", "made again"])
@pytest.mark.parametrize("version", [1])
def test_a_stored_folder_opens_whole_and_goes_on(start, data, version, derived):
    fixture = FIXTURES / f"format-{version}"
    stored = json.loads(lzma.decompress((fixture / "contents.json.xz").read_bytes()))
    with tarfile.open(fixture / "folder.tar.xz") as archive:
        data.mkdir()
        for member in archive:
            if member.name != "derived.mdb" or derived == "stored":
                (data / member.name).write_bytes(archive.extractfile(member).read())
    obstacle = hold_off_compaction(data)  # its last erasure is waiting for one
    api = start()

    assert cut_to(stored, all_in(api)) == stored

    api.server.stop()
    shutil.rmtree(obstacle)
    api.server.start()
    api.compact()
    lasting = {part: stored[part] for part in ("states", "changes", "jobs", "crons")}
    assert cut_to(lasting, all_in(api)) == lasting
    api.say("hook", "Again")
    assert api.texts("hook") == echoed(["Hello", "Again"])
