import uuid

import pytest

from memcastle.model.ids import new_ids, short_id


@pytest.mark.parametrize("count", [0, 1, 20])
def test_ids_that_are_made_together_are_of_version_7_and_have_their_own_short_ids(count):
    ids = new_ids(count)
    assert [uuid.UUID(id).version for id in ids] == [7] * count
    assert len({short_id(id) for id in ids}) == count
