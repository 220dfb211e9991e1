"""The rules that hold for every pytest suite."""
pytest_plugins = ["support.sanitizer_findings", "support.timing_reruns"]
