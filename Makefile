# MPI=linked links the MPI of $(MPICC) in place of loading one at run time.
MPI ?= loaded
MPICC ?= mpicc
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
GOFLAGS_BUILD := -trimpath -buildvcs=false -ldflags '-X github.com/mlior/mlior/internal/version.commit=$(COMMIT)'

.PHONY: build
build:
ifeq ($(MPI),linked)
# Go's build cache cannot see which MPI mpicc stands for, so a checksum tells it.
	CGO_ENABLED=1 CC=$(MPICC) PKG_CONFIG=true CGO_CFLAGS="-O2 -DMLIOR_MPI_$$($(MPICC) -show | cksum | cut -d' ' -f1)" \
		go build $(GOFLAGS_BUILD) -tags mpi -o bin/mlior ./cmd/mlior
else
	CGO_ENABLED=0 go build $(GOFLAGS_BUILD) -o bin/mlior ./cmd/mlior
endif
