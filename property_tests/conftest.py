from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.register_profile("deep", settings.get_profile("seeded"), derandomize=False, max_examples=1500)


def pytest_configure(config):
    settings.load_profile(config.getoption("--hypothesis-profile") or "seeded")
