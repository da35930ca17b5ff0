.PHONY: build install dist demo test race lint e2e soak bench bench-hosts

export CGO_ENABLED = 0
# Without this tag, Tailscale's library asks the metadata service which cloud it runs on.
TAGS = ts_omit_cloud
export GOFLAGS += -trimpath -tags=$(TAGS)

# With no VERSION, the go command derives one from Git.
VERSION =
BUILD = go build -ldflags '-s -w -X github.com/clawup/clawup/internal/cli.linkedVersion=$(VERSION)'
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
PLATFORMS = linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64

build:
	$(BUILD) -o bin/clawup ./cmd/clawup

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/clawup "$(DESTDIR)$(PREFIX)/bin/clawup"

# The files of a release. The Action downloads them by these names. It needs GNU tar, zip and sha256sum.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(BUILD) -o dist/build/ ./cmd/clawup; \
		case $$platform in \
			windows_*) zip -qjX dist/clawup_$$platform.zip dist/build/clawup.exe ;; \
			*) tar -czf dist/clawup_$$platform.tar.gz --owner=0 --group=0 --mode=755 -C dist/build clawup ;; \
		esac; \
		rm -r dist/build; \
	done
	cd dist && sha256sum clawup_* >checksums.txt

# OPEN=1 leaves the dashboard open. SCREENSHOT=FILE takes its picture, and needs Chromium.
demo:
	@go run ./cmd/sandbox $(if $(filter-out 0,$(OPEN)),-open) $(if $(SCREENSHOT),-screenshot "$(SCREENSHOT)")

# Many tests wait for a timer or another process, so twice as many run as there are cores.
JOBS = $(shell expr 2 \* $$(getconf _NPROCESSORS_ONLN))

# Vetting the libraries would take as long as compiling them, and lint vets the source.
# With no inlining and no debug data, our own packages compile in little more than half the time.
test:
	go test -vet off -gcflags 'github.com/clawup/clawup/...=-l -dwarf=false' -p $(JOBS) -parallel $(JOBS) ./...

# The race detector needs a C compiler.
race:
	CGO_ENABLED=1 go test -race -tags long,$(TAGS) ./internal/reconcile ./internal/server ./internal/store ./internal/flow/ticket ./internal/dashboard

# The linter's cache holds absolute paths. Shared by two checkouts, it brings up findings that are marked as meant.
lint:
	go vet -tags e2e,$(TAGS) ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" golangci-lint run
	shellcheck .ci/* action/*.sh $$(find internal -name '*.sh')

E2E_CACHE = $(or $(CLAWUP_TEST_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/clawup-e2e)

e2e:
	.ci/e2e-setup
	PATH="$(E2E_CACHE)/bin:$$PATH" .ci/e2e -tags e2e,$(TAGS)

SEED = 1

soak:
	.ci/e2e-setup
	go test -vet off -tags e2e,$(TAGS) -v -timeout 2h ./internal/soak -agents 200 -hosts 20 -pulls 1000 -kills 100 -seed $(SEED)

TOFU = $(E2E_CACHE)/opentofu-1.11.5
BENCH = go test -vet off -run '^$$' -p 1 -timeout 30m

# Without micromamba, the rows of OpenTofu are left out.
bench:
	test -x "$(TOFU)/bin/tofu" || ! command -v micromamba || micromamba create -qy -p "$(TOFU)" --override-channels -c conda-forge opentofu=1.11.5
	$(BENCH) -bench 'WebhookToComment|LinearTicketToAgent' -benchtime 5x ./internal/server
	PATH="$(TOFU)/bin:$$PATH" $(BENCH) -bench PlanBase -benchtime 10x ./cmd/clawup
	$(BENCH) -bench '^Benchmark(Route|Fleet)$$' -benchtime 1x ./internal/flow/ticket ./cmd/clawup

ANSIBLE = $(E2E_CACHE)/ansible-2.20.3

# It boots hosts, so it needs what e2e needs.
bench-hosts:
	.ci/e2e-setup
	test -x "$(ANSIBLE)/bin/ansible-playbook" || micromamba create -qy -p "$(ANSIBLE)" --override-channels -c conda-forge ansible-core=2.20.3
	PATH="$$PATH:$(ANSIBLE)/bin" go test -tags e2e,$(TAGS) -run '^$$' -bench 'OneHost|ManyHosts' -benchtime 5x -timeout 30m ./cmd/clawup
