# shellcheck shell=bash
# Has a runtime check the config on standard input. Argument: the runtime's folder name.
# It gets an empty state, because a newer OpenClaw might migrate the real one. So a compile cache would only be thrown away.

runtime=$RUNTIMES/$1
work_dir
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit
cat >openclaw.json
install -d -m 700 -o nobody home

status=0
verdict=$(as nobody 300 env HOME="$WORK/home" TMPDIR="$WORK/home" PATH="$runtime/node/bin:$PATH" \
  NODE_DISABLE_COMPILE_CACHE=1 OPENCLAW_NO_RESPAWN=1 OPENCLAW_CONFIG_PATH="$WORK/openclaw.json" OPENCLAW_CONFIG_READONLY=1 \
  "$runtime/openclaw/bin/openclaw" config validate --json </dev/null) || status=$?
tell verdict "${verdict//$'\n'/ }"
exit "$status"
