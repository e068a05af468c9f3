// A stand-in for libcuda and libcufile with the same C interface. Its "device" addresses
// cannot be read from the host, and it refuses calls that come in the wrong order.
//
// FAKE_GPUS=N            devices (default 2)
// FAKE_FAIL=name:code    makes a function fail: with a status, with -errno for a
//                        transfer, or by hanging if code is 0
// FAKE_DRIVER=m,s,c      nvidia-fs major version, status flags, control flags
// FAKE_P2P=flags         peer-to-peer flags of NVMe
// FAKE_LOG=file          gets a line for each call
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct { int err, cuda; } Status;
typedef struct { int type; union { int fd; void *handle; }; const void *ops; } Descr;
typedef struct { unsigned major, minor; size_t poll, direct; unsigned status, control, rest[6]; } Props;

#define DEVICE_BIT (1ull << 62)
enum { MAX_BUFFERS = 256, FIRST_STATUS = 5000 };

static __thread void *context;
static int started, opened;
static struct { uint64_t base; size_t size; } buffers[MAX_BUFFERS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// enter logs a call and returns the failure that was asked for, or 0.
static int enter(const char *name, long detail) {
  const char *log = getenv("FAKE_LOG"), *fail = getenv("FAKE_FAIL");
  if (log) {
    int fd = open(log, O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(fd, "%s %ld\n", name, detail);
    close(fd);
  }
  size_t length = strlen(name);
  if (!fail || strncmp(fail, name, length) || fail[length] != ':') return 0;
  int code = atoi(fail + length + 1);
  while (code == 0) pause();
  return code;
}

#define CUDA(detail) int failure = enter(__func__, detail); if (failure) return failure
#define IN_CONTEXT(detail) CUDA(detail); if (!context) return 201
#define CUFILE(detail) int failure = enter(__func__, detail); if (failure) return (Status){failure, failure == 5011 ? 2 : 0}
#define OPENED(detail) CUFILE(detail); if (!opened) return (Status){5001}; if (!context) return (Status){5015}

static void *memory(uint64_t address) { return (void *)(address & ~DEVICE_BIT); }
static int gpus(void) { return getenv("FAKE_GPUS") ? atoi(getenv("FAKE_GPUS")) : 2; }

int cuInit(unsigned flags) { CUDA(flags); started = 1; return 0; }
int cuDeviceGetCount(int *count) { CUDA(0); *count = gpus(); return started ? 0 : 3; }
int cuDeviceGet(int *device, int index) { CUDA(index); *device = index; return index < gpus() ? 0 : 101; }
int cuDevicePrimaryCtxRetain(void **out, int device) { CUDA(device); *out = (void *)(device + 1L); return 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { CUDA(device); return 0; }
int cuCtxSetCurrent(void *next) { context = next; return 0; }
int cuCtxSynchronize(void) { return context ? 0 : 201; }

// Like the real ones, these promise only 256-byte alignment.
static char *allocate(size_t size) { return (char *)aligned_alloc(4096, size + 4096) + 256; }
int cuMemAlloc_v2(uint64_t *out, size_t size) { IN_CONTEXT(0); *out = (uint64_t)allocate(size) | DEVICE_BIT; return 0; }
int cuMemAllocHost_v2(void **out, size_t size) { IN_CONTEXT(0); *out = allocate(size); return 0; }
int cuMemFree_v2(uint64_t address) { IN_CONTEXT(0); free(memory(address - 256)); return 0; }
int cuMemFreeHost(char *address) { IN_CONTEXT(0); free(address - 256); return 0; }

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size) {
  IN_CONTEXT(size);
  if (!(to & DEVICE_BIT)) return 1;
  memcpy(memory(to), from, size);
  return 0;
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size) {
  IN_CONTEXT(size);
  if (!(from & DEVICE_BIT)) return 1;
  memcpy(to, memory(from), size);
  return 0;
}

Status cuFileGetVersion(int *version) { *version = 1170; return (Status){0}; }

Status cuFileDriverGetP2PFlags(int kind, int *flags) {
  *flags = kind == 4 && getenv("FAKE_P2P") ? atoi(getenv("FAKE_P2P")) : 0;
  return (Status){opened ? 5026 : 0};
}

Status cuFileDriverOpen(void) {
  CUFILE(0);
  if (!context) return (Status){5015};
  const char *log = getenv("CUFILE_LOGFILE_PATH");
  close(open(log ? log : "cufile.log", O_WRONLY | O_CREAT, 0600));
  return (Status){opened++ ? 5026 : 0};
}

Status cuFileDriverClose_v2(void) { OPENED(0); opened = 0; return (Status){0}; }

Status cuFileDriverGetProperties(Props *props) {
  CUFILE(0);
  *props = (Props){.major = 2, .status = ~0u};
  if (getenv("FAKE_DRIVER")) sscanf(getenv("FAKE_DRIVER"), "%u,%u,%u", &props->major, &props->status, &props->control);
  return (Status){opened ? 0 : 5001};
}

Status cuFileHandleRegister(void **handle, Descr *descr) {
  OPENED(0);
  if (descr->type != 1 || descr->ops) return (Status){5022};
  if (!(fcntl(descr->fd, F_GETFL) & O_DIRECT)) return (Status){5020};
  *handle = (void *)(descr->fd + 1L);
  return (Status){0};
}

// The detail is 1 if the descriptor was closed too soon.
void cuFileHandleDeregister(void *handle) { enter(__func__, fcntl((long)handle - 1, F_GETFL) < 0); }

// swap replaces the entry for one base, and reports whether there was one.
static int swap(uint64_t old, uint64_t base, size_t size) {
  int i = 0;
  pthread_mutex_lock(&mutex);
  while (i < MAX_BUFFERS && buffers[i].base != old) i++;
  if (i < MAX_BUFFERS) buffers[i].base = base, buffers[i].size = size;
  pthread_mutex_unlock(&mutex);
  return i < MAX_BUFFERS;
}

Status cuFileBufRegister(void *base, size_t size, int flags) {
  OPENED(size);
  if (!((uint64_t)base & DEVICE_BIT) || (uint64_t)base % 4096 || flags) return (Status){5012};
  return (Status){swap(0, (uint64_t)base, size) ? 0 : 5016};
}

Status cuFileBufDeregister(void *base) { OPENED(0); return (Status){swap((uint64_t)base, 0, 0) ? 0 : 5024}; }

static ssize_t transfer(const char *name, int writes, void *handle, void *base, size_t size, off_t offset, off_t at) {
  int failure = enter(name, size), i = 0;
  if (failure < 0) return errno = -failure, -1;
  if (failure > FIRST_STATUS) return -failure;
  if (!context) return -5015;
  while (i < MAX_BUFFERS && buffers[i].base != (uint64_t)base) i++;
  if (i == MAX_BUFFERS) return -5024;
  if (at + size > buffers[i].size) return -5014;
  char *data = (char *)memory((uint64_t)base) + at;
  return writes ? pwrite((long)handle - 1, data, size, offset) : pread((long)handle - 1, data, size, offset);
}

ssize_t cuFileRead(void *handle, void *base, size_t size, off_t offset, off_t at) {
  return transfer(__func__, 0, handle, base, size, offset, at);
}

ssize_t cuFileWrite(void *handle, void *base, size_t size, off_t offset, off_t at) {
  return transfer(__func__, 1, handle, base, size, offset, at);
}
