"""Sends numbered events with fluent-logger. Usage: send.py PORT COUNT"""

import sys

from fluent import sender

port, count = map(int, sys.argv[1:])
logger = sender.FluentSender("app", host="127.0.0.1", port=port, nanosecond_precision=True, timeout=60)
for n in range(count):
    if not logger.emit_with_time("python", 1700000000.5, {"n": n, "text": "héllo", "list": [1.5, None]}):
        sys.exit(logger.last_error)
logger.close()
