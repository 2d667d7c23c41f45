version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 35
    gosec:
      excludes:
        - G104 # errcheck covers unchecked errors
        - G115 # conversions are of values that policy validation has bounded
        - G304 # reading the files that the operator names is the job
        - G404 # math/rand/v2 is used for jitter and ids; secrets come from crypto/rand
    depguard:
      # The layers of CONTRIBUTING.md: a package imports only from its own row and those below it.
      rules:
        policy:
          files: ["${config-path}/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        base:
          files: ["${config-path}/internal/base/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: &module [{pkg: github.com/iplock/iplock, desc: it is in a row above this package}]
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
        decision:
          files: ["${config-path}/internal/decision/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
        store:
          files: ["${config-path}/internal/store/**.go", "${config-path}/internal/attempt/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
            - github.com/iplock/iplock/internal/store
            - github.com/iplock/iplock/internal/attempt
        state:
          files: ["${config-path}/internal/state/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
            - github.com/iplock/iplock/internal/store
            - github.com/iplock/iplock/internal/attempt
            - github.com/iplock/iplock/internal/state
        events:
          files: ["${config-path}/internal/events/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
            - github.com/iplock/iplock/internal/store
            - github.com/iplock/iplock/internal/attempt
            - github.com/iplock/iplock/internal/state
            - github.com/iplock/iplock/internal/events
        plan-and-failover:
          files: ["${config-path}/internal/plan/**.go", "${config-path}/internal/failover/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
            - github.com/iplock/iplock/internal/store
            - github.com/iplock/iplock/internal/attempt
            - github.com/iplock/iplock/internal/state
            - github.com/iplock/iplock/internal/events
            - github.com/iplock/iplock/internal/plan
            - github.com/iplock/iplock/internal/failover
        engine:
          files: ["${config-path}/internal/ledger/**.go", "${config-path}/internal/engine/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
            - github.com/iplock/iplock/internal/store
            - github.com/iplock/iplock/internal/attempt
            - github.com/iplock/iplock/internal/state
            - github.com/iplock/iplock/internal/events
            - github.com/iplock/iplock/internal/plan
            - github.com/iplock/iplock/internal/failover
            - github.com/iplock/iplock/internal/ledger
            - github.com/iplock/iplock/internal/engine
        node:
          files: ["${config-path}/internal/migrate/**.go", "${config-path}/internal/node/**.go", "!$test", "!**/storetest/*.go"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/iplock/iplock/policy$
            - github.com/iplock/iplock/internal/base
            - github.com/iplock/iplock/internal/decision
            - github.com/iplock/iplock/internal/store
            - github.com/iplock/iplock/internal/attempt
            - github.com/iplock/iplock/internal/state
            - github.com/iplock/iplock/internal/events
            - github.com/iplock/iplock/internal/plan
            - github.com/iplock/iplock/internal/failover
            - github.com/iplock/iplock/internal/ledger
            - github.com/iplock/iplock/internal/engine
            - github.com/iplock/iplock/internal/migrate
            - github.com/iplock/iplock/internal/node
            - github.com/iplock/iplock/internal/version
        guard:
          files: ["${config-path}/*.go", "${config-path}/policyfile/*.go", "**/internal/front/{httpgate,login,challenge,page}/*.go", "**/internal/operator/inspect/*.go", "!$test"]
          deny:
            - {pkg: github.com/iplock/iplock/admin, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/adminapi, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/httpguard, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/redisstore, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/front/rest, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/backup, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/blocks, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/demo, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/sessions, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/console, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/livepolicy, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/operator/review, desc: it is in a row above this package}
        services:
          files: ["${config-path}/*.go", "${config-path}/{admin,httpguard,redisstore,policyfile}/*.go", "**/internal/front/{httpgate,login,challenge,page,rest}/*.go", "**/internal/operator/**.go", "!$test"]
          deny:
            - {pkg: github.com/iplock/iplock/internal/front/api, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/front/forwardauth, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/front/dovecot, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/front/admission, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/front/proxy, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/output, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/logs, desc: it is in a row above this package}
        below-the-wiring:
          files: ["**/*.go", "!**/cmd/**", "!**/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: github.com/iplock/iplock/internal/cli$, desc: it is in a row above this package}
            - {pkg: github.com/iplock/iplock/internal/daemon, desc: it is in a row above this package}
        library:
          files:
            - "${config-path}/*.go"
            - "${config-path}/httpguard/*.go"
            - "**/internal/{node,engine,plan,failover,events,decision,store,store/memory,front/httpgate,front/login,front/challenge,front/page}/*.go"
            - "**/internal/{state,base}/**.go"
            - "!$test"
          deny:
            - {pkg: github.com/redis, desc: a user without Redis compiles none}
            - {pkg: github.com/iplock/iplock/internal/store/redis, desc: a user without Redis compiles none}
            - {pkg: github.com/iplock/iplock/redisstore, desc: a user without Redis compiles none}
            - {pkg: github.com/goccy, desc: a user without YAML compiles none}
            - {pkg: github.com/iplock/iplock/policyfile, desc: a user without YAML compiles none}
            - {pkg: github.com/prometheus, desc: it belongs to the daemon}
            - {pkg: github.com/iplock/iplock/internal/store/bolt, desc: it belongs to the daemon}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: example_test\.go # as short as the documentation they are
        linters: [errcheck]
      - path: ^(guard|options)\.go # the handles are reached through node.Of and store.Of
        linters: [unused]
        text: Handle is unused
      - path: ^bench/ # starts the programs that it compares
        linters: [gosec]
        text: G204|G702
      - path: (_test\.go|internal/(testserver|expect)/) # tests start programs and hold made-up passwords
        linters: [gosec, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/iplock/iplock]
