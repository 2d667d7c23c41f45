name: pam
about: pam_unix's failures, for programs that have no format of their own
scene: pam
# ruser may be the client's own text, so a line that syslog may have cut is not believed.
max_length: 480
rules:
  # These servers log the failure themselves. They are known by service or terminal, since Dovecot's PAM logs as "auth".
  # No outcome is listed, so such a line is no event.
  - pattern: '^(?:pam_unix\((?:sshd|dropbear|dovecot|vsftpd|exim4?):auth\)|[^;]*; logname=\S* uid=\d+ euid=\d+ tty=(?:ssh|dovecot) ).* rhost=(?P<ip>\S*)(?P<outcome>)'
    outcomes: {}
  # With no = in either name, a line has only one rhost.
  - pattern: '^(?:pam_unix\([^:]+:auth\): authentication failure|PAM (?P<times>\d+) more authentication failures?); logname=\S* uid=\d+ euid=\d+ tty=\S* ruser=[^=]* rhost=(?P<ip>[\da-fA-F]*[.:][\da-fA-F.:]+)(?: +user=(?P<account>[^=]*))?$'
    outcome: failure
samples:
  - line: 'Jan 31 12:00:00 host login[9]: pam_unix(login:auth): authentication failure; logname= uid=0 euid=0 tty= ruser= rhost=203.0.113.7  user=ann'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: 'Jan 31 12:00:00 host login[9]: PAM 2 more authentication failures; logname= uid=0 euid=0 tty= ruser= rhost=203.0.113.7  user=ann'
    reads: ip=203.0.113.7 outcome=failure account=ann times=2
  - line: 'Jan 31 12:00:00 host login[9]: pam_unix(login:auth): authentication failure; logname= uid=0 euid=0 tty=/dev/pts/1 ruser=r rhost=192.0.2.77 rhost=203.0.113.7'
    reads: nothing
  - line: 'Jan 31 12:00:00 host auth: pam_unix(dovecot:auth): authentication failure; logname= uid=0 euid=0 tty=dovecot ruser=ann rhost=203.0.113.7  user=ann'
    reads: nothing
  - line: 'Jan 31 12:00:00 host vsftpd: pam_unix(vsftpd:auth): authentication failure; logname= uid=0 euid=0 tty=ftp ruser=ann rhost=203.0.113.7  user=ann'
    reads: nothing
