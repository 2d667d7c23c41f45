name: dropbear
about: the Dropbear ssh server
programs: [dropbear, dropbear.service]
scene: ssh
rules:
  - pattern: '^(?:\[\d+\] (?P<time>\w{3} +\d+ [\d:]{8}) )?Bad (?:PAM )?password attempt for ''(?P<account>.*)'' from (?P<ip>\S+):(?P<port>\d+)$'
    outcome: failure
    stage: password
  - pattern: '^(?:\[\d+\] (?P<time>\w{3} +\d+ [\d:]{8}) )?Login attempt for nonexistent user from (?P<ip>\S+):(?P<port>\d+)$'
    outcome: failure
    stage: password
  - pattern: '^(?:\[\d+\] (?P<time>\w{3} +\d+ [\d:]{8}) )?Exit before auth from <(?P<ip>[^>]+):(?P<port>\d+)>: \(user ''(?P<account>.*?)'', \d+ fails\)'
    outcome: failure
    stage: gave_up
  - pattern: '^(?:\[\d+\] (?P<time>\w{3} +\d+ [\d:]{8}) )?(?:PAM password|Password|Pubkey) auth succeeded for ''(?P<account>[^'']*)''.* from (?P<ip>\S+):(?P<port>\d+)$'
    outcome: success
    stage: accepted
ignore: ['^\[\d+\] \w{3} ']
samples:
  - line: Bad password attempt for 'ann' from 2001:db8::7:4000
    reads: ip=2001:db8::7 outcome=failure account=ann
  - line: Password auth succeeded for 'ann' from 203.0.113.7:4000
    reads: ip=203.0.113.7 outcome=success account=ann
