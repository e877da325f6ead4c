"""The shipped model on real photos. These skip without the public datasets."""

import pytest

from berrysight.datasets.coco import read_coco
from berrysight.evaluation.evaluate import evaluate


@pytest.mark.parametrize(("labels", "least"), [("luke/val.json", 0.77), ("greenhouse/test.json", 0.7)])
def test_map50(detector, real_data, labels, least):
    assert evaluate(detector, read_coco(real_data / labels)).overall.map50 >= least
