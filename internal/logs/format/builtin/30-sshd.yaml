name: sshd
about: OpenSSH's server
programs: ['sshd*', ssh.service, 'ssh@*']
scene: ssh
# A name that no user has is the client's own text. So each pattern takes the last address and is tied to the end
# of the line, and a line that sshd may have cut at 500 bytes is not believed.
max_length: 490
rules:
  - pattern: '^Invalid user (?P<account>.*?) ?from (?P<ip>\S+)(?: port (?P<port>\d+))?$'
    outcome: failure
    stage: unknown_user
  - pattern: '^Failed password for (?:(?:invalid|illegal) user )?(?P<account>.*?) ?from (?P<ip>\S+)(?: port (?P<port>\d+))?(?: ssh2)?$'
    outcome: failure
    stage: password
  - pattern: '^Failed keyboard-interactive\S* for (?:(?:invalid|illegal) user )?(?P<account>.*?) ?from (?P<ip>\S+)(?: port (?P<port>\d+))?(?: ssh2)?$'
    outcome: failure
    stage: prompt
  - pattern: '^error: PAM: Authentication (?:failure|error) for (?:illegal user )?(?P<account>.*?) ?from (?P<ip>\S+)$'
    outcome: failure
    stage: pam
  - pattern: '^error: maximum authentication attempts exceeded for (?:invalid user )?(?P<account>.*?) ?from (?P<ip>\S+) port (?P<port>\d+)(?: ssh2)?(?: \[preauth\])?$'
    outcome: failure
    stage: gave_up
  # Here the user exists, and the client's text comes after the address.
  - pattern: '^(?:Disconnected from|Disconnecting|Connection (?:closed|reset) by) authenticating user (?P<account>.+?) (?P<ip>[\da-fA-F.:]+) port (?P<port>\d+)'
    outcome: failure
    stage: gave_up
  - pattern: '^(?:Disconnected from|Disconnecting|Connection (?:closed|reset) by) invalid user (?P<account>.*?) ?(?P<ip>\S+) port (?P<port>\d+)(?:: Too many authentication failures)?(?: \[preauth\])?$'
    outcome: failure
    stage: gave_up
  - pattern: '^Accepted \S+ for (?P<account>.+?) from (?P<ip>\S+) port (?P<port>\d+)'
    outcome: success
    stage: accepted
samples:
  - line: Failed password for invalid user a from 192.0.2.77 port 1 ssh2 from 203.0.113.7 port 4000 ssh2
    reads: ip=203.0.113.7 outcome=failure account="a from 192.0.2.77 port 1 ssh2"
  - line: 'Disconnecting authenticating user a 203.0.113.7 port 4001: Change of username or service not allowed: (a,ssh-connection) -> (x 192.0.2.77 port 1,ssh-connection) [preauth]'
    reads: ip=203.0.113.7 outcome=failure account=a
  - line: 'Disconnecting invalid user a 192.0.2.77 port 1: b 203.0.113.7 port 4001: Change of username or service not allowed: (a,b) -> (x 192.0.2.77 port 1,c) [preauth]'
    reads: nothing
  - line: 'error: PAM: Authentication error for ann from 203.0.113.7'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: 'Accepted publickey for ann from 203.0.113.7 port 4000 ssh2: ID x from 192.0.2.77 port 1 (cert)'
    reads: ip=203.0.113.7 outcome=success account=ann
ignore: ['^(?:Disconnect|Connection |Received |Server listening|pam_|error: |fatal: |banner |Unable to |Failed |Postponed |User |debug\d: )']
