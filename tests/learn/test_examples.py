import numpy as np
import pytest

from tritbm import InputError
from tritbm.encoding import Dataset
from tritbm.learn.examples import Examples


def test_balanced_weights_give_each_class_the_same_total():
    labels, weights = np.array(list("aaaabb")), [1, 1, 1, 5, 1, 3]
    data = Examples.of(Dataset(np.full((6, 1), 9, np.uint8), labels, weights=np.array(weights)))
    balanced = data.weighted("balanced").training.weights
    np.testing.assert_allclose(balanced / balanced[0], [1, 1, 1, 5, 2, 6])
    doubled = data.weighted({"b": 2}).training.weights
    np.testing.assert_allclose(doubled / doubled[0], [1, 1, 1, 5, 2, 6])


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [("even", "must be 'balanced'"), ({"c": 2}, "classes"), ({"a": -1}, "0 or more")],
)
def test_class_weights_that_mean_nothing_are_refused(class_weight, message):
    data = Examples.of(Dataset(np.full((2, 1), 9, np.uint8), ["a", "b"]))
    with pytest.raises(InputError, match=message):
        data.weighted(class_weight)
