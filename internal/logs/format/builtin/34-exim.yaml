name: exim
about: Exim's SMTP logins, in its main log
programs: [exim, exim4, exim.service, exim4.service]
scene: mail
time_layout: '2006-01-02 15:04:05'
# The client is: host name (HELO) [address]. Under helo_accept_junk_hosts the HELO may be any text, as a user name always may.
rules:
  # With no colon in the HELO and no bracket in the name, a line has only one reading.
  - pattern: '^(?:(?P<time>\d{4}-\S+ [\d:.]+(?: [+-]\d{4})?) )?(?:\[\d+\] )?\S+ authenticator failed for (?:[\w.-]+ )?(?:\((?:[^:]*|\[[\w:.]+\])\) )?\[(?P<ip>[\da-fA-F.:]+)\](?::\d+)?(?: \w+=\S+)*: 535 Incorrect authentication data(?: \(set_id=(?P<account>[^\[]*)\))?$'
    outcome: failure
  # Only a message that arrives tells of a success. A sender or a certificate in quotes could hold the rest of such a line.
  - pattern: '^(?:(?P<time>\d{4}-\S+ [\d:.]+(?: [+-]\d{4})?) )?(?:\[\d+\] )?[\w-]+ <= [^\s"\\]+ H=(?:[\w.-]+ )?(?:\(\S*\) )?\[(?P<ip>[\da-fA-F.:]+)\](?::\d+)?(?: [IU]=\S+)* P=\w+a(?: [^\s"]+)*? A=[^\s:]+:(?P<account>[^\s:]+)[^\[]*$'
    outcome: success
ignore: ['^[\d-]+ [\d:.]+ (?:[+-]\d+ )?(?:\[\d+\] )?(?:exim \d|(?:Start|End) queue run|SMTP |\w{6}-\w+-\w+ |\S+ authenticator failed )']
samples:
  - line: '2030-01-31 12:00:00 plain_server authenticator failed for (pc.example) [203.0.113.7]: 535 Incorrect authentication data (set_id=ann)'
    reads: ip=203.0.113.7 outcome=failure account=ann
  - line: '2030-01-31 13:00:00.217 +0100 [14542] plain_server authenticator failed for ([192.0.2.77]) [203.0.113.7]:39033 I=[10.0.0.5]:25: 535 Incorrect authentication data'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=failure
  - line: '2030-01-31 12:00:00 plain_server authenticator failed for (pc.example) [203.0.113.7]: 535 Incorrect authentication data (set_id=a\nb\rc) [192.0.2.77]: 535 Incorrect authentication data (set_id=b)'
    reads: nothing
  - line: '2030-01-31 12:00:00 plain_server authenticator failed for (x) [192.0.2.77]: 535 Incorrect authentication data (set_id=b) [203.0.113.7]: 535 Incorrect authentication data (set_id=ann)'
    reads: nothing
  - line: '2030-01-31 12:00:00 plain_server authenticator failed for (pc.example) [203.0.113.7]: 435 Unable to authenticate at present (set_id=ann): failed to open /etc/exim4/passwd for linear search: No such file or directory'
    reads: nothing
  - line: '2030-01-31 12:00:00 1xjCDa-0003m9-1S <= a@b.example H=(pc.example) [203.0.113.7] P=esmtpa A=plain_server:ann S=212'
    reads: ip=203.0.113.7 outcome=success account=ann
  - line: '2030-01-31 12:00:00.648 +0000 [14553] 1xjCDe-0003mj-1f <= a@b.example H=(pc.example) [203.0.113.7]:42641 I=[10.0.0.5]:25 P=esmtpa L.- A=plain_server:ann S=223 M8S=0 RT=0.114s T="x A=plain:b" from <a@b.example> for b@mx.example'
    reads: 2030-01-31T12:00:00Z ip=203.0.113.7 outcome=success account=ann
  - line: '2030-01-31 12:00:00 1xjCDa-0003mA-2A <= "a H=(x) [192.0.2.77] P=esmtpa A=plain:b S=1"@b.example H=(pc.example) [203.0.113.7] P=esmtp S=255'
    reads: nothing
