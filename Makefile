# Each target installs the programs it lacks, into one cache outside the checkout.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory

export TIDEGATE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tidegate
export TIDEGATE_NGINX_ROOT := $(CURDIR)/bin/nginx
export KUBEBUILDER_ASSETS := $(TIDEGATE_CACHE)/bin
export PATH := $(TIDEGATE_CACHE)/bin:$(PATH)
export CGO_ENABLED := 0

# Lint sees the tests behind these tags too. .golangci.yml has the same list.
BUILD_TAGS := e2e,scale,bench,fault,cloud
PACKAGES ?= ./...
# The packages in which goroutines share state.
RACE_PACKAGES ?= ./internal/proxy/... ./internal/feed/... ./internal/scaling/load/... ./internal/operator/routing/... ./internal/operator/autoscale/... ./internal/pki/...
FUZZTIME ?= 30s
RUN ?= .
# The last release, from which fault-test upgrades.
RELEASE := e14d35a
BENCH := go test -tags bench -vet=off -count=1 -timeout 0 -v -exec "'$(CURDIR)/test/bench/run'" ./test/bench

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: nginx ## Build bin/tidegate and bin/tidegate-agent, and unpack bin/nginx
	hack/build bin

.PHONY: nginx
nginx:
	@root=$$(hack/rootfs); mkdir -p bin; ln -sfn "$(TIDEGATE_CACHE)/bin" bin/tools; \
	if [[ $$(cat bin/.nginx-source 2>/dev/null) != "$$root" || ! -d bin/nginx ]]; then \
		rm -rf bin/nginx; cp -a "$$root" bin/nginx; echo "$$root" >bin/.nginx-source; \
	fi

.PHONY: update-nginx
update-nginx: ## Update bin/nginx to Debian's latest packages
	hack/rootfs --refresh
	@$(MAKE) nginx

.PHONY: test-tools
test-tools: nginx
	@hack/tools kubernetes etcd helm prometheus clients syft gh

# Many packages mostly wait for an API server, so more of them than there are cores run at once.
.PHONY: test
test: build test-tools ## Test through a real API server and NGINX (PACKAGES=, RUN=)
	go test -vet=off -timeout 20m -p $$(($$(nproc) + 2)) -run '$(RUN)' $(PACKAGES)

.PHONY: race
race: build test-tools ## Test the concurrent packages under the race detector
	CGO_ENABLED=1 go test -vet=off -race $(RACE_PACKAGES)

.PHONY: fuzz
fuzz: nginx ## Run each fuzz target (FUZZTIME=30s)
	@grep -rEo --include='*_test.go' '^func Fuzz\w+' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "$${file%/*}"; \
	done

.PHONY: generate
generate: ## Regenerate the CRD, deep copies, the feed's messages and reference pages
	@hack/tools buf
	go build -C tools -o "$(CURDIR)/out/tools/" tool
	PATH="$(CURDIR)/out/tools:$$PATH" go generate ./...

.PHONY: lint
lint: lint-scripts lint-go lint-generated ## Run every linter, and check that generated files are current

.PHONY: lint-scripts
lint-scripts:
	@hack/tools script-linters actionlint
	shellcheck $$(grep -rIlE '^(#!/usr/bin/env bash|# shellcheck shell=)' hack .ci test)
	luacheck --quiet .
	actionlint

# golangci-lint caches findings with absolute paths, and reads those files again to apply "nolint".
# A cache shared with a checkout that has since been removed would fail clean code.
.PHONY: lint-go
lint-go: export GOLANGCI_LINT_CACHE := $(TIDEGATE_CACHE)/golangci-lint$(CURDIR)
lint-go:
	@hack/tools golangci-lint
	go vet -tags $(BUILD_TAGS) $(PACKAGES)
	golangci-lint run $(PACKAGES)

.PHONY: lint-generated
lint-generated:
	@sums() { git ls-files -zco --exclude-standard | xargs -0 sha256sum 2>&1 || true; }; \
	before=$$(sums); $(MAKE) generate; \
	diff <(echo "$$before") <(sums) || { echo "These generated files were stale; commit them as they are now." >&2; exit 1; }

.PHONY: deploy
deploy: ## Start the local cluster if need be, and install this checkout on it (NODES=3)
	@hack/deploy

.PHONY: e2e
e2e: export NODES ?= 3
e2e: deploy ## Test on a local cluster of three nodes, which stays up (RUN=)
	hack/e2e -run '$(RUN)'

.PHONY: scale-test
scale-test: export NODES ?= 1
scale-test: deploy ## Measure each threshold beside an HPA alone, into out/scale (SHAPE=, THRESHOLD=, RUNS=, RUN=)
	go test -tags scale -vet=off -count=1 -timeout 2h -v -exec "'$(CURDIR)/hack/cluster' exec" ./test/scale -run '$(RUN)' \
		-args -shape '$(SHAPE)' -threshold '$(THRESHOLD)' -runs $(or $(RUNS),3)

.PHONY: cloud-test
cloud-test: export NODES = 3
cloud-test: deploy ## Scale, roll, drain and kill nodes behind each cloud's load balancer, under steady requests (RUN=)
	go test -tags cloud -vet=off -count=1 -parallel 8 -timeout 1h -v -exec "'$(CURDIR)/hack/cluster' exec" ./test/cloud -run '$(RUN)'

.PHONY: fault-test
fault-test: export NODES = 1
fault-test: deploy ## Break the local cluster in many ways, under steady requests (RUN=)
	go run ./hack/image -name localhost/tidegate:next -o out/next.tar "$$(go env GOARCH):$$(hack/rootfs):bin"
	hack/cluster load-image out/next.tar >/dev/null
	rm -rf out/released; mkdir -p out/released/source; git archive $(RELEASE) | tar -x -C out/released/source
	cd out/released; go build -C source -buildvcs=false -o ../bin/ ./cmd/...; mv source/charts .; rm -rf source
	go run ./hack/image -name localhost/tidegate:released -o out/released.tar "$$(go env GOARCH):$$(hack/rootfs):out/released/bin"
	hack/cluster load-image out/released.tar >/dev/null
	hack/e2e -tags e2e,fault -v -run 'TestFault.*($(RUN))'

.PHONY: conformance
conformance: ## Run Gateway API's official suite on the local cluster, into out/conformance (RUN= one test)
	@hack/conformance $(filter-out .,$(RUN))

.PHONY: bench
bench: build ## Measure requests and changes beside static NGINX, HAProxy and Traefik, into out/bench (RUN=, ARGS=)
	@hack/tools kubernetes etcd load-generators traefik haproxy
	$(BENCH) -run '$(RUN)' -skip Soak -args $(ARGS)

.PHONY: soak
soak: build test-tools ## Watch memory, descriptors and goroutines through 20 minutes of churn (ARGS='-soak 1h')
	@hack/tools load-generators
	$(BENCH) -run Soak -args $(ARGS)

.PHONY: demo
demo: ## Run a fleet and a sample app on the local cluster, and leave them up
	@hack/demo

.PHONY: down
down: ## Remove the local cluster
	@hack/cluster down

.PHONY: push
push: ## Build the image with Debian's newest fixes and push it (REGISTRY=, ARCHES=)
	@hack/release push "$(REGISTRY)" $(ARCHES)

.PHONY: dist
dist: ## Write install.yaml, a Kustomize base, the chart, archives and SBOMs to dist/ (PLATFORMS=, IMAGE=)
	@hack/release dist $(PLATFORMS)

.PHONY: dist-test
dist-test: ## Build dist/ for this machine, and install from it on an empty cluster
	@hack/dist-test

.PHONY: release
release: ## Publish the tagged commit: image and chart to a registry, dist/ to GitHub (REGISTRY=)
	@hack/release publish "$(REGISTRY)"

.PHONY: latest-release
latest-release: ## Check out the highest release's tag, to build it again
	@tag=$$(git tag --list --sort=version:refname | grep -xE 'v[0-9]+\.[0-9]+\.[0-9]+' | tail -n 1) || \
		{ echo "There is no release yet: no tag is of the form v1.2.3." >&2; exit 1; }; \
	git switch --detach "$$tag"

.PHONY: clean
clean: ## Remove what was built in this checkout
	rm -rf bin dist out
