# `make dist` runs this. docs/install.md says what comes out.
version: 2
project_name: sandcastle

env:
  - PLATFORMS={{ envOrDefault "PLATFORMS" "linux_amd64 linux_arm64 darwin_amd64 darwin_arm64" }}

before:
  hooks:
    - make share VERSION={{ .Summary }}

# One build for each platform, since only a whole build can be skipped.
builds:
  - &build
    id: linux_amd64
    targets: [linux_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "linux_amd64") }}'
    main: ./cmd/sandcastle
    binary: bin/sandcastle
    env: [CGO_ENABLED=0]
    flags: [-buildvcs=false]
    ldflags: ["-s -w -X github.com/sandcastle-go/sandcastle/internal/version.stamped={{ .Summary }}"]
    hooks:
      # The Makefile finds the plugins and the guests, so there is no second list of them.
      post: >-
        make build GOOS={{ .Os }} GOARCH={{ .Arch }} VERSION={{ .Summary }}
        'PROGRAMS=$(PLUGINS)' BIN=dist/plugins_{{ .Os }}_{{ .Arch }}
  - <<: *build
    id: linux_arm64
    targets: [linux_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "linux_arm64") }}'
  - <<: *build
    id: darwin_amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin_amd64") }}'
  - <<: *build
    id: darwin_arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin_arm64") }}'

archives:
  - name_template: "sandcastle_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    builds_info: &program {owner: root, group: root, mode: 0755}
    files:
      - {src: "dist/plugins_{{ .Os }}_{{ .Arch }}/*", dst: bin, info: *program}
      - {src: share, dst: share, info: {owner: root, group: root, mode: 0644}}

nfpms:
  - formats: [deb]
    file_name_template: "sandcastle_{{ .Version }}_{{ .Arch }}"
    description: |-
      Leave coding agents alone with a repository
      Sandcastle runs AI coding agents in sandboxes, many at once, and checks and
      merges their commits.
    homepage: https://github.com/sandcastle-go/sandcastle
    maintainer: The Sandcastle project
    license: MIT
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    bindir: /usr
    contents:
      - {src: "dist/plugins_linux_{{ .Arch }}/*", dst: /usr/bin, file_info: {mode: 0755}}
      - {src: share/man/man1/*, dst: /usr/share/man/man1, file_info: &text {mode: 0644}}
      - {src: share/doc/sandcastle, dst: /usr/share/doc/sandcastle, file_info: *text}
      - {src: LICENSE, dst: /usr/share/doc/sandcastle/copyright, file_info: *text}
      - {src: share/bash-completion, dst: /usr/share/bash-completion, file_info: *text}
      - {src: share/fish, dst: /usr/share/fish, file_info: *text}
      - {src: share/zsh/site-functions, dst: /usr/share/zsh/vendor-completions, file_info: *text}
      - {src: packaging/apparmor, dst: /usr/share/sandcastle/apparmor, file_info: *text}
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
    deb:
      compression: zstd
      triggers:
        # AppArmor 4 may come later, with an upgrade of the system.
        interest_noawait: [/etc/apparmor.d/abi]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}+{{ .CommitTimestamp }}.{{ .ShortCommit }}"

release:
  github: {owner: sandcastle-go, name: sandcastle}
  draft: true
