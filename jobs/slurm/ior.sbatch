#!/bin/bash
#SBATCH --job-name=mlior-ior
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00
#SBATCH --output=ior-%j.out
#
# IOR's write and read: flushed, evicted, and read on another host. It exits 4 if a figure is not the storage's.
#
#   sbatch [--nodes=N] ior.sbatch FOLDER [mlior options, such as -b 64g]
#
# Load your MPI module first, and have mlior on PATH.
set -euo pipefail
dir=${1:?name a folder on the storage under test}
shift

# pmix suits Open MPI. Submit with SLURM_MPI_TYPE=pmi2 for MPICH, or cray_shasta on a Cray.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
# Without this, ranks wait out the time limit for one that could not start.
export SLURM_KILL_BAD_EXIT=1

srun mlior --strict -w -r -F -t 1m -b 16g -i 3 --dir "$dir" \
	--stall-limit 10m --result "ior-$SLURM_JOB_ID.json" "$@"
mlior report "ior-$SLURM_JOB_ID.json" --html "ior-$SLURM_JOB_ID.html"
