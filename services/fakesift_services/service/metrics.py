"""What Prometheus is told. Label values come from fixed sets, never from a caller."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)

REQUESTS = Counter("fakesift_requests", "Answered requests.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("fakesift_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS)
SCANS = Counter("fakesift_scans", "Files that a worker scanned.", ["modality", "decision"])
SCAN_SECONDS = Histogram("fakesift_scan_seconds", "Time from dispatch to report.", ["modality"], buckets=_SECONDS)
CRASHES = Counter("fakesift_scan_crashes", "Scans that a worker's death or fault cut short.", ["modality"])
DELIVERIES = Counter("fakesift_webhook_attempts", "Calls to webhooks.", ["outcome"])
PENDING = Gauge("fakesift_jobs_pending", "Jobs that are queued or running.", ["modality"])
OLDEST_SECONDS = Gauge("fakesift_oldest_job_seconds", "Age of the oldest such job.", ["modality"])
