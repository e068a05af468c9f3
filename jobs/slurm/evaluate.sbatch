#!/bin/bash
#SBATCH --job-name=mlior-evaluate
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=01:00:00
#SBATCH --output=evaluate-%j.out
#
# The procurement suite: from a mount point to a verdict and a report.
#
#   sbatch [--nodes=N] evaluate.sbatch FOLDER [mlior options, such as --label "Vendor A"]
#
# Load your MPI module first, and have mlior on PATH.
set -euo pipefail
dir=${1:?name a folder on the storage under test}
shift

# pmix suits Open MPI. Submit with SLURM_MPI_TYPE=pmi2 for MPICH, or cray_shasta on a Cray.
export SLURM_MPI_TYPE=${SLURM_MPI_TYPE:-pmix}
# Without this, ranks wait out the time limit for one that could not start.
export SLURM_KILL_BAD_EXIT=1

srun mlior evaluate --budget 30m --dir "$dir" --out "evaluation-$SLURM_JOB_ID" \
	--stall-limit 10m "$@"
