# MPI=linked links the MPI of $(MPICC) in place of loading one at run time.
MPI ?= loaded
MPICC ?= mpicc
PREFIX ?= $(HOME)/.local
ARCHES ?= amd64 arm64

VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/base/version/version.go)
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
BUILD := go build -buildvcs=false -ldflags '-s -w -X github.com/mlior/mlior/internal/base/version.commit=$(COMMIT)'

# Tools come from PATH if they are there, and are otherwise built at these versions.
GOTESTSUM ?= $(or $(shell command -v gotestsum),go run gotest.tools/gotestsum@v1.13.0)
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)
NFPM ?= $(or $(shell command -v nfpm),go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0)

.PHONY: build demo test fuzz lint bench docs manual install dist clean

build:
ifeq ($(MPI),linked)
# Go's build cache cannot see which MPI mpicc stands for, so a checksum tells it.
	CGO_ENABLED=1 CC=$(MPICC) PKG_CONFIG=true CGO_CFLAGS="-O2 -DMLIOR_MPI_$$($(MPICC) -show | cksum | cut -d' ' -f1)" \
		$(BUILD) -tags mpi -o bin/mlior ./cmd/mlior
else
	CGO_ENABLED=0 $(BUILD) -o bin/mlior ./cmd/mlior
endif

demo: build
	mkdir -p demo
	bin/mlior --np 64 -w -r -t 1m --dir demo
	bin/mlior checkpoint --shards 8 --size 172G --scale 0.001 --dir demo
	bin/mlior evaluate --dir demo --out demo --budget 8s --label demo --force

# TESTFLAGS=-race adds the race detector, which needs a C compiler.
test: build
	MLIOR_TEST_BINARY=$(CURDIR)/bin/mlior $(GOTESTSUM) --format pkgname -- -count=1 -p 4 -parallel 4 $(TESTFLAGS) ./...

# Every test run covers the fuzz targets' seeds. This searches further. Give a count, not a time:
# as a time runs out, Go 1.26 now and then fails a sound target with "context deadline exceeded".
FUZZTIME ?= 20000x
fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x || exit; done

# A shared cache would replay findings under the paths of other checkouts.
lint:
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache $(GOLANGCI_LINT) run ./...
	go vet ./...

bench: build
	IOR='$(IOR)' MDTEST='$(MDTEST)' go run ./bench $(BENCHFLAGS)

docs:
	go run ./tools/manual -reference docs/commands.md
	go test ./ior/internal/option -update

# The pages keep their places, so that their links still lead somewhere.
manual:
	rm -rf bin/share
	CGO_ENABLED=0 go run ./tools/manual -share bin/share
	mkdir -p bin/share/doc/mlior
	cp -R --parents README.md CHANGELOG.md docs jobs/slurm/*.sbatch bin/share/doc/mlior/

# The links named ior and mdtest stay off PATH, where they would hide a site's own.
LINKS = install -d $(1)/libexec/mlior && ln -sfn ../../bin/mlior $(1)/libexec/mlior/ior && ln -sfn ../../bin/mlior $(1)/libexec/mlior/mdtest

install: build manual
	install -D bin/mlior '$(DESTDIR)$(PREFIX)/bin/mlior'
	$(call LINKS,'$(DESTDIR)$(PREFIX)')
	cp -R bin/share '$(DESTDIR)$(PREFIX)/'

dist: manual
	rm -rf dist
	set -e; for arch in $(ARCHES); do \
		name=mlior-$(VERSION)-linux-$$arch; \
		CGO_ENABLED=0 GOOS=linux GOARCH=$$arch $(BUILD) -o dist/$$name/bin/mlior ./cmd/mlior; \
		$(call LINKS,dist/$$name); \
		cp -R bin/share dist/$$name/; \
		tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
		for kind in deb rpm; do \
			ARCH=$$arch VERSION=$(VERSION) TREE=dist/$$name $(NFPM) package -f packaging/nfpm.yaml -p $$kind -t dist; \
		done; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum mlior* > SHA256SUMS

clean:
	rm -rf bin dist demo
