# Runs commands that are written for a cluster: planned at their full size, and then small.
source "${BASH_SOURCE%/*}/count.sh"
cd "$STORAGE"

launcher=() ranks=()

# Every launcher is Open MPI's, with few ranks. e2e/cluster has a real Slurm.
mpirun() {
	local launcher=($LAUNCHER) ranks=()
	while [ "$1" != mlior ]; do
		case $1 in -n | -np) ranks=(--np "$2") ;; esac
		shift
	done
	"$@"
}

# The application that Darshan watches, ./app, only leaves a recorded log.
srun() {
	case "$*" in
	*DARSHAN_LOGFILE=*" ./app") cp "$DARSHAN_SAMPLE" "${1#*DARSHAN_LOGFILE=}" ;;
	*) mpirun "$@" ;;
	esac
}

SLURM_JOB_ID=1 SLURM_NTASKS=2
sbatch() (
	while [[ $1 = -* ]]; do shift; done
	source "$@"
)

# The logs here are already its text, in gzip.
darshan-parser() { gzip -dc "${@: -1}"; }

mlior() {
	record "$@"
	local words=" $* " small=() unmet=0
	provide "$@"
	case $words in
	*" --dry-run "* | *" --list"* | *" --print "* | *" --remove "* | *" --version "* | *" --help "*) ;;
	" -"* | " mdtest "* | " checkpoint "* | " dataset "* | " train "* | " run "* | " evaluate "*)
		# A small data set holds no batch for each of many ranks.
		case $words in " train "*) local ranks=() ;; esac
		"$MLIOR" "$@" "${ranks[@]}" --dry-run >/dev/null || exit
		shrink
		;;
	esac
	# A small run meets no requirement of a large one.
	case $words in *" --require"* | *" --rules "*) unmet=4 ;; esac
	"${launcher[@]}" "$MLIOR" "$@" "${small[@]}" || [ $? = $unmet ] || exit 1
}

# shrink sets the flags that make a command small. The last of two values counts.
shrink() {
	case $words in
	" -"*) small=(-t 256k -b 1m) ;;
	" mdtest "*) small=(-n 10) ;;
	*" --load-only "* | *" --from "*) ;;
	" checkpoint"*" --interval "*) small=(--scale 0.000005 --interval 1ms) ;;
	" checkpoint"*" --stripe -E "*) small=(--scale 0.00001 --stripe "-E 4M -c 1 -S 1M -E 64M -c 2 -S 4M -E -1 -c -1 -S 16M") ;; # one that the stand-in knows
	" checkpoint "*) small=(--scale 0.00001) ;;
	" dataset "*) small=(--scale 0.00001) ;;
	" train"*" --samples "*) ;;
	" train"*" --generate "*) small=(--scale 0.00001 --epochs 1 --steps 2 --compute-time 1ms) ;;
	" train "*) small=(--epochs 1 --steps 2 --compute-time 1ms) ;;
	" evaluate "*) small=(--budget 1s) ;;
	" run app"*) ;; # from a log of a few MiB
	" run formats "*) small=(--set samples=32 --set sample-size=4K --set repetitions=1) ;;
	" run readers "*) small=(--set files=4 --set 'readers=[1,2]' --set repetitions=1) ;;
	" run "*) small=(--set size-per-rank=1M --set transfer-size=1M --set repetitions=1) ;;
	esac
}

# provide makes what a command expects to find from an earlier one, or from the user.
provide() {
	local dir workload last=${@: -1}
	while [ $# -gt 1 ]; do
		case $1 in --dir) dir=$2 ;; --workload) workload=$2 ;; esac
		shift
	done
	case $words in
	*" --generate "*) ;;
	" train"*" --workload "*) [ -n "$(ls -A "$dir")" ] || "$MLIOR" dataset --workload "$workload" --scale 0.00001 --dir "$dir" ;;
	" train "*) for name in {1..128}; do echo "$name" >"$dir/$name.jpg"; done ;;
	" stripe set "*"/run ") mkdir -p "$last" ;;
	" stripe get "*) [ -e "$last" ] || install -D /dev/null "$last" ;;
	esac
}
