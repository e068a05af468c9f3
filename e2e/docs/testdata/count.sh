# Makes mlior the binary under test, and records the line of the page that calls it.
unset BASH_ENV

record() {
	echo "${BASH_LINENO[-1]}" >>"$LINES_RUN"
	echo "line ${BASH_LINENO[-1]}: mlior $*" >&2
}

mlior() {
	record "$@"
	"$MLIOR" "$@"
}
