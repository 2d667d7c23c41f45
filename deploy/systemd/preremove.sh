#!/bin/sh
# Stops the services when the package is removed, but not when it is upgraded. The data and the config stay.
set -e
case "$1" in
  remove | 0) ;; # as dpkg and rpm say it
  *) exit 0 ;;
esac
[ -d /run/systemd/system ] || exit 0
systemctl disable --now iplock.service iplock-watch.service iplock-firewall.service || true
