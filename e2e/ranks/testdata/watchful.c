// An MPI library that passes its calls on to MPICH, and relies on what newer libraries do.
// Like MPICH 4.2, it says goodbye from an atexit handler. Like a cache of RDMA registrations,
// it remembers each large buffer until UCX's hooks report that it was unmapped. Like Cray MPICH
// with no GPU transport linked in, it aborts if it is asked to support GPUs.
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucm/api/ucm.h>

enum { LARGE = 1 << 20, MAX_BUFFERS = 256 };
static const char *buffers[MAX_BUFFERS];
static int seen;

static void remember(const void *buffer, int bytes) {
  if (bytes >= LARGE && seen < MAX_BUFFERS) buffers[seen++] = buffer;
}

static void forget(ucm_event_type_t type, ucm_event_t *event, void *unused) {
  const char *start = event->vm_unmapped.address;
  for (int i = 0; i < seen; i++)
    if (buffers[i] >= start && buffers[i] < start + event->vm_unmapped.size) buffers[i] = NULL;
}

static void goodbye(void) {
  int stale = 0;
  for (int i = 0; i < seen; i++) stale += buffers[i] != NULL;
  fprintf(stderr, "goodbye: %s buffers, %d stale\n", seen ? "some" : "no", stale);
}

// The file that holds this symbol is the one that mlior takes for the library.
int PMPI_Initialized(int *flag) { return MPI_Initialized(flag); }

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  const char *gpus = getenv("MPICH_GPU_SUPPORT_ENABLED");
  if (gpus && atoi(gpus)) abort();
  mallopt(M_MMAP_THRESHOLD, LARGE / 8); // so that free unmaps every large buffer
  if (ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, forget, NULL) != UCS_OK) abort();
  atexit(goodbye);
  return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request *request) {
  remember(buffer, count);
  return PMPI_Ibcast(buffer, count, type, root, comm, request);
}

int MPI_Igatherv(const void *own, int count, MPI_Datatype type, void *all, const int counts[], const int offsets[],
                 MPI_Datatype all_type, int root, MPI_Comm comm, MPI_Request *request) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  remember(own, count);
  if (rank == root) remember(all, count);
  return PMPI_Igatherv(own, count, type, all, counts, offsets, all_type, root, comm, request);
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *buffer, int count, MPI_Datatype type, MPI_Status *status) {
  remember(buffer, count);
  return PMPI_File_write_at(file, offset, buffer, count, type, status);
}
