"""What `/metrics` tells Prometheus. No label holds anything that a client chose."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)


class Metrics:
    def __init__(self, reused: Callable[[], float]) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("abstain_requests", "Chats answered.", ["protocol", "status"], registry=own)
        self.outcomes = Counter("abstain_outcomes", "What chats came to.", ["outcome"], registry=own)
        self.tokens = Counter("abstain_tokens", "Tokens, as usage counts them.", ["kind"], registry=own)
        self.seconds = Histogram("abstain_seconds", "Time to a chat's end.", buckets=_SECONDS, registry=own)
        self.open = Gauge("abstain_open_requests", "Chats that are running or waiting.", registry=own)
        Gauge("abstain_cached_tokens", "Prompt tokens taken from the cache.", registry=own).set_function(
            reused
        )
