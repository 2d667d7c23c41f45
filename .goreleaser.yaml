# scripts/release runs this.
version: 2
project_name: iplock

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish; do go run ./cmd/iplock completion $shell > completions/iplock.$shell; done'

builds:
  - main: ./cmd/iplock
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/iplock/iplock/internal/version.release={{.Version}}"]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  - files: [LICENSE, THIRD_PARTY_NOTICES, README.md, docs, deploy, completions]
    format_overrides:
      - {goos: windows, formats: [zip]}

nfpms:
  - formats: [deb, rpm]
    description: Stops password guessing, API abuse and scanners
    maintainer: The iplock maintainers
    license: Apache-2.0
    section: net
    scripts:
      postinstall: deploy/systemd/postinstall.sh
      preremove: deploy/systemd/preremove.sh
    contents:
      - {src: deploy/systemd/iplock.service, dst: /usr/lib/systemd/system/iplock.service}
      - {src: deploy/systemd/iplock-watch.service, dst: /usr/lib/systemd/system/iplock-watch.service}
      - {src: deploy/systemd/iplock-firewall.service, dst: /usr/lib/systemd/system/iplock-firewall.service}
      - {src: deploy/systemd/iplock.env, dst: /etc/default/iplock, type: config|noreplace, file_info: {mode: 0600}}
      - {src: deploy/iplock.yaml, dst: /etc/iplock/iplock.yaml, type: config|noreplace, file_info: {mode: 0644}}
      - {src: completions/iplock.bash, dst: /usr/share/bash-completion/completions/iplock}
      - {src: completions/iplock.zsh, dst: /usr/share/zsh/vendor-completions/_iplock}
      - {src: completions/iplock.fish, dst: /usr/share/fish/vendor_completions.d/iplock.fish}
      - {src: LICENSE, dst: /usr/share/doc/iplock/copyright}
      - {src: THIRD_PARTY_NOTICES, dst: /usr/share/doc/iplock/THIRD_PARTY_NOTICES}
      - {src: README.md, dst: /usr/share/doc/iplock/README.md}
      - {src: docs, dst: /usr/share/doc/iplock/docs, type: tree}
      - {src: deploy, dst: /usr/share/doc/iplock/deploy, type: tree}

snapshot:
  version_template: "{{.Env.RELEASE_VERSION}}"

checksum:
  disable: true # scripts/release sums up the other files too

changelog:
  disable: true
