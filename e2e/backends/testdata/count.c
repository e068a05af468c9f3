// A preload library that counts, as a profiler would: only calls on descriptors that it
// saw opened, with names that hold "testFile". A destructor appends the counts to the
// file named by COUNT_LOG, as does MPI_Finalize.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

enum { OPEN, CLOSE, READ, WRITE, FSYNC, BYTES, MPI_WRITE, MPI_READ, FINALIZE, KINDS, MAX_FD = 4096 };
static const char *names[KINDS] = {"open", "close", "read", "write", "fsync", "bytes", "mpi-write", "mpi-read", "finalize"};
static atomic_long counts[KINDS];
static atomic_char watched[MAX_FD];

// Every function wrapped here takes and returns only integers and pointers.
static long next(const char *name, long a, long b, long c, long d, long e, long f) {
  return ((long (*)(long, long, long, long, long, long))dlsym(RTLD_NEXT, name))(a, b, c, d, e, f);
}

static void count(int kind, int fd, long bytes) {
  if (fd >= 0 && fd < MAX_FD && watched[fd]) counts[kind]++, counts[BYTES] += bytes;
}

__attribute__((destructor)) static void report(void) {
  FILE *log = fopen(getenv("COUNT_LOG"), "a");
  for (int kind = 0; kind < KINDS; kind++) fprintf(log, "%s %ld\n", names[kind], atomic_exchange(&counts[kind], 0));
  fclose(log);
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int fd = next("open", (long)path, flags, va_arg(rest, int), 0, 0, 0);
  va_end(rest);
  if (fd >= 0 && fd < MAX_FD) watched[fd] = strstr(path, "testFile") != NULL;
  count(OPEN, fd, 0);
  return fd;
}

int close(int fd) {
  count(CLOSE, fd, 0);
  if (fd >= 0 && fd < MAX_FD) watched[fd] = 0;
  return next("close", fd, 0, 0, 0, 0, 0);
}

int fsync(int fd) {
  count(FSYNC, fd, 0);
  return next("fsync", fd, 0, 0, 0, 0, 0);
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset) {
  count(READ, fd, size);
  return next("pread", fd, (long)buffer, size, offset, 0, 0);
}

ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset) {
  count(WRITE, fd, size);
  return next("pwrite", fd, (long)buffer, size, offset, 0, 0);
}

int MPI_File_write_at(long file, long offset, long buffer, long size, long type, long status) {
  counts[MPI_WRITE]++;
  return next("PMPI_File_write_at", file, offset, buffer, size, type, status);
}

int MPI_File_read_at(long file, long offset, long buffer, long size, long type, long status) {
  counts[MPI_READ]++;
  return next("PMPI_File_read_at", file, offset, buffer, size, type, status);
}

int MPI_Finalize(void) {
  counts[FINALIZE]++;
  report();
  return next("PMPI_Finalize", 0, 0, 0, 0, 0, 0);
}
