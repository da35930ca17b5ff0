# shellcheck shell=bash disable=SC2034
# The end of lib.sh. For the provider local it has a function in place of each command that needs root or systemd.
# Linux and macOS run the same lines, so none reads /proc.

if [[ ${CLAWUP_LOCAL:-} ]]; then
  # supervise.sh holds the lock for as long as it lives, so that neither a reboot nor a reused process id misleads.
  UNIT_LOCK=$ROOT/run/gateway.lock
  UNIT_PID=$ROOT/run/gateway.pid
  UNIT_STATE=$ROOT/run/gateway.state
  UNIT_LOG=$ROOT/gateway.log
  MARK=${ROOT//[^[:alnum:]\/._-]/_} # the folder as one word, which ps prints as it is

  as() {
    [[ $1 == agent || $1 == nobody ]] || fail "this computer has no user $1 to keep that work apart"
    CLAWUP_AGENT_OF=$MARK timeout --signal=KILL "$2" "${@:3}" 9>&-
  }

  chown() { :; }

  install() {
    local args=()
    while (($#)); do
      if [[ $1 == -[og] ]]; then shift; else args+=("$1"); fi
      shift
    done
    command install "${args[@]}"
  }

  # Not every flock has the long options, or takes a wait of zero.
  flock() {
    local args=()
    while (($#)); do
      case "$1 ${2:-}" in
      --shared*) args+=(-s) ;;
      --nonblock*) args+=(-n) ;;
      '--wait 0.0') args+=(-n) && shift ;;
      --wait*) args+=(-w) ;;
      *) args+=("$1") ;;
      esac
      shift
    done
    command flock "${args[@]}"
  }

  listening() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
  holds_lock() { kill -0 "$1" 2>/dev/null && ! flock --shared --nonblock "$LOCK" true; }
  age_of() { (($1 == 0)) || echo $((EPOCHSECONDS - $(stat --format %Y "$UNIT_STATE"))); }

  # journalctl --unit UNIT --lines NUMBER
  journalctl() { tail -n "$4" "$UNIT_LOG"; }

  # sweep NAME kills each process that has inherited the variable for this folder, as systemd empties a unit's cgroup.
  sweep() {
    local round ids
    for ((round = 0; round < 50; round++)); do
      # The pattern is on no command line, where it would find itself.
      mapfile -t ids < <(ps xeww -o pid= -o command= | sed 's/$/ /' | grep -aFf <(echo " $1=$MARK ") | grep -aoE '^ *[0-9]+' | tr -d ' ')
      ((${#ids[@]})) || return 0
      kill -KILL "${ids[@]}" 2>/dev/null || true
      sleep 0.1
    done
    return 1
  }

  supervised() { [[ -e $UNIT_LOCK ]] && ! flock --shared --nonblock "$UNIT_LOCK" true; }

  # unit_state RESULT STATUS PROCESS RESTARTS
  unit_state() {
    printf 'Result=%s\nExecMainStatus=%s\nExecMainPID=%s\nNRestarts=%s\n' "$@" >"$UNIT_STATE.new"
    mv "$UNIT_STATE.new" "$UNIT_STATE"
  }

  start_unit() (
    [[ -e $ETC/live/openclaw.json ]] && ! supervised || exit 0
    exec 8>>"$UNIT_LOCK"
    flock --wait 10 8 && sweep CLAWUP_GATEWAY_OF && unit_state success 0 0 0 || exit
    set -m # for a process group of its own; the link's shell has no terminal to lose
    bash "$INSTALLED/supervise.sh" "$MARK" </dev/null &>>"$UNIT_LOG" 7>&- 9>&- &
  )

  stop_unit() {
    local waited pid
    for ((waited = 0; waited < 330; waited++)); do
      supervised || break
      # A supervisor that has only just started has not written its id yet, and the one in the file is stale.
      if pid=$(cat "$UNIT_PID" 2>/dev/null) && [[ $(ps ww -o command= -p "$pid") == *"/supervise.sh $MARK" ]]; then
        kill -TERM "$pid" || true
      fi
      flock --shared --wait 1 "$UNIT_LOCK" true || true
    done
    sweep CLAWUP_GATEWAY_OF
    [[ ! -e $UNIT_LOCK ]] || flock --shared --wait 30 "$UNIT_LOCK" true
  }

  systemctl() {
    [[ " $* " == *" $GATEWAY "* ]] || return 0
    case $1 in
    start) start_unit ;;
    stop) stop_unit ;;
    restart) stop_unit && start_unit ;;
    is-active) supervised ;;
    show)
      if supervised; then echo ActiveState=active; else echo ActiveState=inactive; fi
      [[ ! -e $UNIT_STATE ]] || cat "$UNIT_STATE"
      ;;
    esac
  }
fi
