"""The checks of the optional part `moving`."""

from dataclasses import replace

import pytest

from memcastle.model import times
from memcastle.model.filing import FilingPage
from memcastle.model.identities import Bookmark, SourceKey
from memcastle.model.jobs import Progress
from memcastle.model.moves import FiledWorkspace, Move
from memcastle.palace.optional import MOVING, Moving
from memcastle_conformance.backends.clerk import FILER, HISTORY, Clerk, WithClerk

_MOVE = Move("/old", "/new", "here", "here")


def _file_in(clerk: Clerk, folder: str, *texts: str, machine: str = "here") -> None:
    """File one document, `a`, as a run over that folder would."""
    key = SourceKey(FILER.source, None, folder, machine)
    assert clerk.palace.runs.take_turn(key, clerk.job.fence)
    document = clerk.document(f"{folder}/a", *texts)
    document = replace(document, uri=document.id, placement=replace(document.placement, owner=key.id))
    page = FilingPage([document], [], [], times.now(), Progress(1), {document.id: "read"})
    filer = replace(FILER, source_id=key.id, collection=machine, locator=folder)
    clerk.palace.documents.commit(filer, clerk.job.fence, page, Bookmark(f'"{document.id}"', "recipe"))


class MovingSuite(WithClerk):
    """Its tests are skipped for a backend that does not declare the part."""

    @pytest.fixture
    def moving(self, clerk: Clerk) -> Moving:
        """Return the part, of a palace with the document `/old/a`."""
        part = clerk.part_or_skip(MOVING)
        _file_in(clerk, "/old", "kept", "edited")
        return part

    def test_only_what_lies_under_the_path_on_that_machine_moves(self, clerk: Clerk, moving: Moving) -> None:
        _file_in(clerk, "/older", "beside")
        _file_in(clerk, "/old", "far", machine="there")
        drawer_id = clerk.drawer("kept").id
        assert moving.preview(_MOVE) == moving.move(_MOVE)
        addresses = [clerk.drawer(text).source.uri for text in ("kept", "beside", "far")]
        assert (addresses, clerk.drawer("kept").id) == (["/new/a", "/older/a", "/old/a"], drawer_id)
        key = SourceKey(FILER.source, None, "/new", "here")
        assert clerk.palace.runs.bookmark(key).cursor == '"/new/a"'
        assert clerk.palace.documents.positions(key.id, ["/new/a"]) == {"/new/a": "read"}
        assert moving.move(_MOVE).is_empty

    def test_a_document_that_was_filed_from_both_places_becomes_one(self, clerk: Clerk, moving: Moving) -> None:
        drawer_id = clerk.drawer("kept").id
        _file_in(clerk, "/new", "added", "kept")
        assert moving.move(_MOVE).merged == 1
        assert (clerk.texts(), clerk.texts(HISTORY)) == (["added", "kept"], ["added", "edited", "kept"])
        assert (clerk.drawer("kept").id, clerk.found("kept"), clerk.faults()) == (drawer_id, ["kept"], [])

    def test_transcripts_change_their_project_by_their_working_directory(self, clerk: Clerk, moving: Moving) -> None:
        key = SourceKey(FILER.source, None, "/logs", clerk.palace.machine())
        assert clerk.palace.runs.take_turn(key, clerk.job.fence)
        document = clerk.document("talk", "talk", room="Rocket", metadata={"cwd": "/code"})
        clerk.commit(replace(document, kind="transcript", placement=replace(document.placement, owner=key.id)))
        assert moving.workspaces() == [FiledWorkspace("/code", "Rocket")]
        moving.change_projects({FiledWorkspace("/code", "Rocket"): "kiln"})
        assert (clerk.drawer("talk").project, clerk.drawer("talk").room_name) == ("kiln", "kiln")
