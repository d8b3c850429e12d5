import jax
import matplotlib
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def float64():
    """Tests run in float64 unless they ask for `float32`, which is JAX as users first meet it."""
    with jax.enable_x64(True):
        yield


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
