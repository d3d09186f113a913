import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from regcheck import record


@record
class Point:
    x: int
    y: int = 2
    tags: list = field(default_factory=list)


@record
class Named(Point):
    name: str = ""

    def __post_init__(self):
        self.tags.append(self.name)


def test_a_record_takes_values_as_a_dataclass_does():
    assert list(vars(Point(tags=["a"], x=1)).items()) == [("x", 1), ("y", 2), ("tags", ["a"])]
    assert Point(1).tags is not Point(1).tags
    assert repr(Named(1, 3, name="a")) == "Named(x=1, y=3, tags=['a'], name='a')"
    assert vars(pickle.loads(pickle.dumps(replace(Point(1), y=5)))) == {"x": 1, "y": 5, "tags": []}


@pytest.mark.parametrize(("values", "named"), [((), {}), ((1, 2, [], 4), {}), ((1,), {"x": 1}), ((1,), {"z": 1})])
def test_a_record_refuses_what_a_dataclass_does(values, named):
    with pytest.raises(TypeError):
        Point(*values, **named)


def test_a_record_is_frozen():
    with pytest.raises(FrozenInstanceError):
        Point(1).x = 2
