# This machine's settings: /usr/share/doc/iplock/docs/server.md has every key.
# `iplock import fail2ban /etc/fail2ban --to /etc/iplock` writes this file from your jails.
# To guard ssh under the built-in policy, take the # off these three lines:

#firewall: true
#sources:
#  - journal: ssh

#  - path: /var/log/nginx/*access.log

#policy: policy.yaml
#mail:
#  to: [root@example.org]
