#!/bin/sh
# After an upgrade, the services that were running run the new binary. None is started or enabled.
set -e
[ -d /run/systemd/system ] || exit 0
systemctl daemon-reload
# A daemon that does not come up must not leave the package half installed.
systemctl try-restart iplock.service iplock-watch.service iplock-firewall.service ||
  echo "iplock did not restart: see journalctl -u iplock" >&2
