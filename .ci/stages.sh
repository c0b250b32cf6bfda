# shellcheck shell=bash
# A scratch folder, and stages that run in the background on time that the rest leave idle.
scratch=$(mktemp -d)
declare -A running=()

clean_up() {
  local status=$? group
  if [ "$status" = 0 ] && [ ${#running[@]} != 0 ]; then
    echo "Never finished: ${!running[*]}" >&2
    status=1
  fi
  for group in "${running[@]}"; do kill -- "-$group" 2> /dev/null || true; done
  wait
  rm -rf "$scratch"
  exit "$status"
}
trap clean_up EXIT

step() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }

# start NAME NICENESS COMMAND...
start() {
  set -m # for a process group, so that a failed run can end all of the stage
  (
    set +m
    renice -n "$2" -p "$BASHPID" > /dev/null || true
    "${@:3}"
  ) < /dev/null > "$scratch/$1.log" 2>&1 &
  running[$1]=$!
  set +m
}

# finish NAME: wait for the stage, show its output, and fail if it did.
finish() {
  local status=0
  wait "${running[$1]}" || status=$?
  unset "running[$1]"
  cat "$scratch/$1.log"
  return "$status"
}
