version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^any$
          msg: use a real type
    depguard:
      rules:
        core:
          files: ["${base-path}/core/**", "${base-path}/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/docker, desc: core links no engine's SDK}
            - {pkg: k8s.io, desc: core links no engine's SDK}
            - {pkg: github.com/sandcastle-go/sandcastle/plugins/, desc: core knows providers only through the protocol}
          allow:
            - github.com/sandcastle-go/sandcastle/plugins/sdk
            - github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint
            - github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools
          list-mode: lax
        tools:
          files: ["**/builtin/tools/*.go", "**/builtin/checkpoint/*.go", "**/builtin/internal/inside/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/google/jsonschema-go
            - github.com/sandcastle-go/sandcastle/internal
            - github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/inside
            - github.com/sandcastle-go/sandcastle/plugins/sdk
        library:
          files: ["${base-path}/core/**"]
          deny:
            - {pkg: github.com/sandcastle-go/sandcastle/cmd, desc: imports point from cmd to core}
            - {pkg: github.com/sandcastle-go/sandcastle/plugins/agents/builtin, desc: the tools are for the CLI and not for core}
        plugins:
          files: ["${base-path}/plugins/**", "${base-path}/proto/**", "!$test"]
          deny:
            - {pkg: github.com/sandcastle-go/sandcastle/core, desc: a plugin takes the road that a third party has}
            - {pkg: github.com/sandcastle-go/sandcastle/cmd, desc: a plugin takes the road that a third party has}
        models:
          files: ["$all", "!${base-path}/plugins/agents/builtin/internal/model/**"]
          deny:
            - {pkg: github.com/anthropics, desc: only the built-in agent links a model's SDK}
            - {pkg: github.com/openai, desc: only the built-in agent links a model's SDK}
        protocol:
          files: ["${base-path}/proto/**", "${base-path}/internal/wire/**"]
          deny:
            - {pkg: github.com/sandcastle-go/sandcastle/plugins, desc: imports point from the SDK to the protocol}
  exclusions:
    presets: [std-error-handling]
    rules:
      # As the constraint of a type parameter, `any` loses no type.
      - linters: [forbidigo]
        source: '\[[A-Z]\w*(, [A-Z]\w*)* any[],]'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sandcastle-go/sandcastle]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
