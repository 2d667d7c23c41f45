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
      # The layers of CONTRIBUTING.md: nothing imports a row above it.
      rules:
        policy:
          files: ["**/policy/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        foundations:
          files: ["**/internal/{store,entries,match,subject,clientip,netlist,filewatch}/**.go", "!$test"]
          deny:
            - {pkg: github.com/iplock/iplock$, desc: the public package is above this one}
            - {pkg: github.com/iplock/iplock/internal/engine, desc: the engine is above this package}
        library:
          files: ["${config-path}/*.go", "**/httpguard/*.go", "**/internal/{engine,httpgate,entries,match,subject,clientip,netlist,store/memory}/*.go", "!$test"]
          deny:
            - {pkg: github.com/redis, desc: a user without Redis compiles none}
            - {pkg: github.com/iplock/iplock/internal/store/redis, desc: a user without Redis compiles none}
            - {pkg: github.com/iplock/iplock/redisstore, desc: a user without Redis compiles none}
            - {pkg: github.com/goccy, desc: a user without YAML compiles none}
            - {pkg: github.com/iplock/iplock/policyfile, desc: a user without YAML compiles none}
            - {pkg: github.com/prometheus, desc: metrics belong to the daemon}
            - {pkg: github.com/iplock/iplock/internal/api, desc: the daemon is above the library}
        wiring:
          files: ["**/*.go", "!**/cmd/**", "!**/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: github.com/iplock/iplock/internal/cli$, desc: only main uses the commands}
            - {pkg: github.com/iplock/iplock/internal/daemon, desc: only the commands start the daemon}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: example_test\.go # as short as the documentation they are
        linters: [errcheck]
      - path: ^bench/ # starts the programs that it compares
        linters: [gosec]
        text: G204|G702
      - path: (_test\.go|internal/testserver/) # tests start programs and hold made-up passwords
        linters: [gosec, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/iplock/iplock]
