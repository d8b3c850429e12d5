import gc
import os
from pathlib import Path

import jax
import matplotlib
import pytest

LONGEST = "experiments", "notebooks", "docs", "run_gradients", "gpu", "sweep_processes"

matplotlib.use("agg")
# Compiling is most of the tests' time. The commands and notebooks that they start share the cache.
CACHE = {
    "jax_compilation_cache_dir": str(Path(__file__).parent.parent / ".jax_cache"),
    "jax_persistent_cache_min_compile_time_secs": 0,
}
for name, value in CACHE.items():
    jax.config.update(name, value)
    os.environ[name.upper()] = str(value)


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers finish together."""
    ranks = {f"test_{name}": rank for rank, name in enumerate(LONGEST)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks)))


def pytest_collection_finish():
    """Tracing makes many objects, and the collector would keep searching them and every import."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def float64():
    """Tests run in float64 unless they ask for `float32`, which is JAX as users first meet it."""
    before = jax.config.jax_enable_x64
    with jax.enable_x64(True):
        yield
    jax.config.update("jax_enable_x64", before)  # the README's example sets it for good


@pytest.fixture(autouse=True, scope="module")
def release_compiled_code():
    """Each kernel holds memory maps, and XLA crashes when a process runs out of them."""
    yield
    jax.clear_caches()


@pytest.fixture
def float32(float64):
    with jax.enable_x64(False):
        yield


@pytest.fixture(params=["float64", "float32"])
def precision(request):
    request.getfixturevalue(request.param)
    return request.param


@pytest.fixture
def compilations():
    """A list that gains an entry whenever XLA compiles."""
    events = []

    def listen(event, duration, **_):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)
