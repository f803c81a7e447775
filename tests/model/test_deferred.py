"""What is put off until its first use behaves as if it had been done at once."""

import copy
import dataclasses
import inspect
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import TypeAdapter

from memcastle.model.deferred import Once, pattern
from memcastle.model.frozen import field, field_names, frozen, replace
from memcastle.model.queries import Filter


def declare(decorate, field):
    @decorate
    class Parcel:
        """A class with every kind of field."""

        name: str
        label: str = field(default="", kw_only=True, repr=False, compare=False)
        weight: int = 1
        stamps: tuple = field(default_factory=tuple)

        def __post_init__(self):
            object.__setattr__(self, "label", self.name.upper())

    return Parcel


def refusal(action):
    with pytest.raises((TypeError, dataclasses.FrozenInstanceError)) as raised:
        action()
    return raised.type, str(raised.value).rpartition(".")[2]


def frozen_or_not(cls):
    return frozen if hasattr(cls, "__frozen_fields__") else dataclasses.dataclass(frozen=True)


def use_plain_subclass(cls):
    parcel = type("Tracked", (cls,), {})("a")
    parcel.place = parcel.driver = "here"
    del parcel.driver
    return vars(parcel), refusal(lambda: setattr(parcel, "name", "b")), refusal(lambda: setattr(cls("a"), "place", ""))


USES = {
    "signature": lambda cls: str(inspect.signature(cls)),
    "repr": lambda cls: repr(cls("a", 2)),
    "equality": lambda cls: (cls("a") == cls("a"), cls("a") != cls("b"), cls("a") == ("a", 1, ())),
    "hash": lambda cls: hash(cls("a")),
    "fields": lambda cls: dataclasses.asdict(dataclasses.replace(cls("a"), name="b")),
    "replace": lambda cls: (
        repr(replace(cls("a"), weight=2)),
        field_names(cls),
        refusal(lambda: replace(cls("a"), b=1)),
    ),
    "class": lambda cls: (cls.__match_args__, cls.weight, hasattr(cls, "stamps"), repr(cls.__dataclass_params__)),
    "copy": lambda cls: dataclasses.astuple(copy.deepcopy(cls("a", stamps=(1,)))),
    "missing": lambda cls: refusal(cls),
    "setting": lambda cls: refusal(lambda: setattr(cls("a"), "name", "b")),
    "deleting": lambda cls: refusal(lambda: delattr(cls("a"), "name")),
    "subclass": lambda cls: repr(dataclasses.make_dataclass("Box", [("lid", int, 0)], bases=(cls,), frozen=True)("a")),
    "plain subclass": use_plain_subclass,
    "copy.replace": lambda cls: repr(getattr(copy, "replace", dataclasses.replace)(cls("a"), weight=2)),
    "frozen subclass": lambda cls: repr(
        frozen_or_not(cls)(type("Box", (cls,), {"__annotations__": {"lid": int}, "lid": 0}))("a", lid=1)
    ),
    "pydantic": lambda cls: (TypeAdapter(cls).json_schema(), repr(TypeAdapter(cls).validate_python({"name": "a"}))),
}


@pytest.mark.parametrize("use", USES)
def test_a_frozen_class_is_a_frozen_dataclass_at_its_first_use_and_after(use):
    ordinary = declare(dataclasses.dataclass(frozen=True), dataclasses.field)
    for deferred in (declare(frozen, field), declare(frozen, dataclasses.field)):
        assert USES[use](deferred) == USES[use](deferred) == USES[use](ordinary)


def test_a_frozen_class_survives_pickling():
    assert pickle.loads(pickle.dumps(Filter(tags=("a",)))) == Filter(tags=("a",))


def test_a_pattern_is_compiled_at_its_first_use():
    assert pattern("a+", re.IGNORECASE).findall("aAb") == ["aA"]
    broken = pattern("(")
    with pytest.raises(re.error):
        broken.search("")


def test_threads_share_what_is_made_once_and_a_failure_is_tried_again():
    attempts = []
    everyone_is_ready = threading.Barrier(4)

    def make():
        attempts.append(object())
        if len(attempts) == 1:
            raise OSError
        return attempts[-1]

    def ask(_):
        everyone_is_ready.wait()
        return once()

    once = Once(make)
    with pytest.raises(OSError):  # noqa: PT011
        once()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(ask, range(4))) == {attempts[1]}
    assert len(attempts) == 2
