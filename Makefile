VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
AGENT ?= command

GO_BUILD = CGO_ENABLED=0 go build -buildvcs=false -ldflags '-s -w -X github.com/sandcastle-go/sandcastle/internal/version.stamped=$(VERSION)'
GUEST = ./plugins/internal/cmd/sandcastle-guest
PROGRAMS = ./cmd/sandcastle $(filter-out $(GUEST),$(wildcard ./plugins/*/cmd/*))
BUF = go tool -modfile=../tools.mod buf
GOLANGCI_LINT = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build demo test lint generate bench clean

build: ## every binary, into bin/
	$(GO_BUILD) -o bin/ $(PROGRAMS)
	GOOS=linux GOARCH=amd64 $(GO_BUILD) -o bin/sandcastle-guest-linux-amd64 $(GUEST)
	GOOS=linux GOARCH=arm64 $(GO_BUILD) -o bin/sandcastle-guest-linux-arm64 $(GUEST)

demo: build ## an agent fixes a failing test in a throw-away repository
	@scripts/demo '$(AGENT)'

test: build ## all tests, and a list of those skipped for want of an engine
	@scripts/test

lint:
	go vet ./...
	GOOS=darwin go vet ./cmd/... ./core/...
	$(GOLANGCI_LINT) run ./... ./e2e/testdata/sandcastle-plugin-outside
	cd examples/plugins && for module in */go.mod; do \
		(cd $${module%/*} && go vet ./... && $(GOLANGCI_LINT) run ./...) || exit; \
	done
	cd proto && $(BUF) lint && $(BUF) format --diff --exit-code && $(BUF) breaking --against baseline.binpb

generate: ## the protocol's Go code
	cd proto && $(BUF) generate

bench: build ## the figures in docs/performance.md
	@scripts/bench

clean:
	rm -rf bin
