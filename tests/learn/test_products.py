import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tritbm.learn.dense import transposed_product
from tritbm.learn.products import blas_threads_for, correlations, product


def matrix(shape, density, seed):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) * (rng.random(shape) < density)).astype(np.float32)


@pytest.mark.parametrize("density", [0, 0.02, 0.25, 1])
def test_a_product_is_numpys_however_many_zeros_it_skips(density):
    left, right = matrix((37, 131), density, 0), matrix((131, 133), 1, 1)
    left[5], left[6] = 1, 0
    np.testing.assert_allclose(product(left, right), left @ right.astype(float), atol=1e-4)


@pytest.mark.parametrize("width", [128, 129, 191, 192])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.float64])
def test_a_sparse_product_takes_any_width_layout_and_type(width, layout):
    left, right = matrix((3, 130), 0.1, 0), matrix((130, width), 1, 1)
    np.testing.assert_allclose(product(left, layout(right)), left @ right.astype(float), atol=1e-4)


@pytest.mark.parametrize("densities", [[0.1], [0.1, 1], [1, 0.1], [0.1, 0.1, 1, 1]])
def test_correlations_sum_over_sparse_and_dense_pairs(densities):
    pairs = [
        (matrix((20, 131), d, i), matrix((20, 133), 1, 9 + i)) for i, d in enumerate(densities)
    ]
    expected = sum(first.T.astype(float) @ second for first, second in pairs)
    np.testing.assert_allclose(correlations(pairs), expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 128, 128), (40, 131, 133), (7, 132, 192)])
def test_tiles_cover_a_result_of_any_size(shape):
    count, rows, width = shape
    first, second = matrix((count, rows), 1, 0), matrix((count, width), 1, 1)
    expected = first.T.astype(float) @ second
    np.testing.assert_allclose(transposed_product(first, second), expected, atol=1e-4)
    pair = np.asfortranarray(first), second
    np.testing.assert_allclose(correlations([pair]), expected, atol=1e-4)


@pytest.mark.parametrize(("count", "expected"), [(64 * 64 * 100, 1), (784 * 500 * 100, 2)])
def test_only_a_large_step_is_shared_among_threads(count, expected):
    def numpys_threads():
        return min(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        with blas_threads_for(count):
            assert numpys_threads() == expected
        assert numpys_threads() == 2
