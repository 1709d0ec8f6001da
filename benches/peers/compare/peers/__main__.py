"""Takes a peer's name and a job as JSON, and prints the measurements as JSON."""

import json
import sys

from . import boosting, collection, forests, matrices, reading, regression

JOBS = {
    "boosting": boosting.run,
    "collection": collection.run,
    "forest": forests.run,
    "matrix": matrices.run,
    "read": reading.run,
    "regression": regression.run,
}

peer, job = sys.argv[1], json.loads(sys.argv[2])
print(json.dumps(JOBS[job["job"]](peer, job)))
