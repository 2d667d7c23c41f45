"""A login guarded by the iplock daemon: python3 login.py ACCOUNT PASSWORD CLIENT_IP"""

import json
import os
import sys
import time
import urllib.error
import urllib.request

URL = os.environ.get("IPLOCK_URL", "http://127.0.0.1:8470")
HEADERS = {"Authorization": "Bearer " + os.environ.get("IPLOCK_API_TOKEN", ""), "Content-Type": "application/json"}
TIMEOUT = 3  # seconds; above the scene's busy_wait


def call(path, body):
    """Returns None if the daemon is down. A 4xx is a mistake in the call, and is raised."""
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), HEADERS)
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        if error.code < 500:
            raise
    except OSError:
        pass
    return None


def settle(attempt, outcome):
    """Settling twice is safe, and an attempt that is never settled counts as a failure."""
    for pause in (0, 0.2, 1):
        time.sleep(pause)
        if call("/v1/attempts/settle", {"attempt": attempt, "outcome": outcome}):
            return


def log_in(account, password, ip):
    decision = call("/v1/attempts", {"scene": "login", "ip": ip, "account": account})
    # While the daemon is down, logins go on unguarded. For a PIN or a code, refuse them here instead.
    if decision and decision["verdict"] != "allow":
        return f"refused for {decision['retry_after']} s"
    right = password == "correct horse"  # your own check goes here
    if decision:
        settle(decision["attempt"], "success" if right else "failure")
    return "welcome" if right else "wrong"


if __name__ == "__main__":
    print(log_in(*sys.argv[1:]))
