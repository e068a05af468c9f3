#!/bin/bash
#SBATCH --job-name=mlior-checkpoint
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00
#SBATCH --output=checkpoint-%j.out
#
# Saves a checkpoint with a shard for each rank, and loads it on other hosts.
#
#   sbatch [--nodes=N] checkpoint.sbatch FOLDER [mlior options, such as --size 1T]
#
# Load your MPI module first, and have mlior on PATH.
set -euo pipefail
dir=${1:?name a folder on the storage under test}
shift

# pmix suits Open MPI. Submit with SLURM_MPI_TYPE=pmi2 for MPICH, or cray_shasta on a Cray.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
# Without this, ranks wait out the time limit for one that could not start.
export SLURM_KILL_BAD_EXIT=1

srun mlior checkpoint --size 172G --count 3 --dir "$dir" \
	--stall-limit 10m --result "checkpoint-$SLURM_JOB_ID.json" "$@"
mlior report "checkpoint-$SLURM_JOB_ID.json" --html "checkpoint-$SLURM_JOB_ID.html"
