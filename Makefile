VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GO_BUILD = CGO_ENABLED=0 go build -ldflags '-s -w -X github.com/sandcastle-go/sandcastle/internal/version.stamped=$(VERSION)'

.PHONY: build
build:
	$(GO_BUILD) -o bin/ $(addprefix ./,$(wildcard cmd/sandcastle plugins/*/cmd/*))
