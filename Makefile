.PHONY: build demo test race lint e2e bench

export CGO_ENABLED = 0

build:
	go build -o bin/clawup ./cmd/clawup

demo:
	@go run ./cmd/sandbox

test:
	go test ./...

# The race detector needs a C compiler.
race:
	CGO_ENABLED=1 go test -race ./internal/...

lint:
	go vet -tags e2e ./...
	golangci-lint run
	shellcheck .ci/run .ci/e2e-setup $$(find internal -name '*.sh')

# Needs root on Debian, and micromamba. One package at a time, since each real gateway takes both cores of a small machine.
e2e:
	.ci/e2e-setup
	go test -tags e2e -count 1 -p 1 -timeout 25m $$(grep -rl --include '*_test.go' '^//go:build.*e2e' cmd internal | xargs -n 1 dirname | sort -u | sed 's|^|./|')

bench:
	go test -run '^$$' -bench 'WebhookToComment|PlanBase' -benchtime 10x -p 1 -timeout 20m ./internal/server ./cmd/clawup
