VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
AGENT ?= command
PREFIX ?= /usr/local
BIN = bin

GO_BUILD = CGO_ENABLED=0 go build -buildvcs=false -ldflags '-s -w -X github.com/sandcastle-go/sandcastle/internal/version.stamped=$(VERSION)'
GUEST = ./plugins/internal/cmd/sandcastle-guest
GUESTS = sandcastle-guest-linux-amd64 sandcastle-guest-linux-arm64
PLUGINS = $(filter-out $(GUEST),$(wildcard ./plugins/*/cmd/*))
PROGRAMS = ./cmd/sandcastle $(PLUGINS)
GORELEASER = goreleaser
TRIMPATH = -trimpath
BUF = go tool -modfile=../tools.mod buf
GOLANGCI_LINT = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: all build share install uninstall dist demo test lint generate bench clean

all: build share

build: ## every binary, into bin/
	$(GO_BUILD) -o $(BIN)/ $(PROGRAMS)
	GOOS=linux GOARCH=amd64 $(GO_BUILD) -o $(BIN)/sandcastle-guest-linux-amd64 $(GUEST)
	GOOS=linux GOARCH=arm64 $(GO_BUILD) -o $(BIN)/sandcastle-guest-linux-arm64 $(GUEST)

share: ## man pages, completions and the docs, into share/
	rm -rf share
	GOOS= GOARCH= CGO_ENABLED=0 go run -buildvcs=false ./cmd/sandcastle/internal/manual/generate.go share '$(VERSION)'
	mkdir -p share/doc/sandcastle
	cp -R README.md LICENSE docs share/doc/sandcastle

# Go is seldom on sudo's PATH, so there it installs what `make` has built.
install: $(if $(and $(SUDO_USER),$(wildcard share)),,all) ## into $DESTDIR$PREFIX
	@scripts/install add $(addprefix bin/,$(notdir $(PROGRAMS)) $(GUESTS))

uninstall:
	@scripts/install remove

install uninstall: export PREFIX := $(PREFIX)

dist: ## archives, .debs and checksums, into dist/; PLATFORMS=linux_amd64 for fewer
	GOFLAGS="$$(go env GOFLAGS) $(TRIMPATH)" $(GORELEASER) release --clean --parallelism 1 \
		$(if $(shell git tag --points-at HEAD),--skip=publish,--snapshot)

demo: build ## agents work a backlog in a throw-away repository
	@scripts/demo '$(AGENT)'

# Tidying also fetches the modules that the tests of Go pipelines use, with no network.
test: build ## all tests, and a list of those skipped for want of an engine
	@go mod tidy -diff
	@scripts/test

lint:
	go vet ./...
	GOOS=darwin go vet ./cmd/... ./core/...
	$(GOLANGCI_LINT) run ./... ./e2e/testdata/sandcastle-plugin-outside
	cd examples/plugins && for module in */go.mod; do \
		(cd $${module%/*} && go vet ./... && $(GOLANGCI_LINT) run ./...) || exit; \
	done
	cd proto && $(BUF) lint && $(BUF) format --diff --exit-code && $(BUF) breaking --against baseline.binpb

generate: ## the protocol's Go code, and docs/reference
	cd proto && $(BUF) generate
	$(MAKE) build
	CGO_ENABLED=0 scripts/test ./cmd/sandcastle/internal/reference -run PagesAreCurrent -update

bench: build ## the figures in docs/performance.md
	@scripts/bench

clean:
	rm -rf bin dist share
