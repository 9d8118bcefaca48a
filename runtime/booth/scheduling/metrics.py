"""The server's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

STREAMS = Gauge("booth_streams", "Open streams", ["kind"])
LISTENERS = Gauge("booth_listeners", "Connected listeners of rooms")
LOAD = Gauge("booth_load", "The share of capacity that live streams take. At 1, new ones are refused")
COST = Gauge("booth_model_cost", "The share of capacity that a model takes for one live stream", ["model"])
DEGRADATION = Gauge("booth_degradation", "0 is none, 1 longer steps, 2 no drafts, 3 whole sentences")
WORDS = Counter("booth_words", "Committed words", ["text"])
AUDIO = Counter("booth_audio_seconds", "Audio received")
REFUSALS = Counter("booth_refusals", "Requests and streams that ended in an error", ["code"])
LAG = Histogram(
    "booth_commit_lag_seconds",
    "From the arrival of a live word's end to its commit",
    ["text"],
    buckets=(0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3.5, 5, 10, 30),
)
BATCH = Histogram("booth_batch_streams", "Streams in a step", buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256))
STEP = Histogram("booth_step_seconds", "A step's time", buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 1.5, 2.5, 5))
STAGE = Counter("booth_stage_seconds", "Computing time", ["stage"])
