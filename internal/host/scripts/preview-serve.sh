# shellcheck shell=bash disable=SC2154
# Starts the gateway of the preview in this folder. Once it tells "ready", its input and output are a connection to that gateway.
# Argument: the runtime's folder name.

runtime=$RUNTIMES/$1
umask 077
chmod 600 secrets.json
mkdir tmp

dial() { exec 3<>"/dev/tcp/127.0.0.1/$(<port)"; }
ready() (
  dial && printf 'GET /readyz HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n' >&3 && read -r -t 5 _ status _ <&3 && [[ $status == 200 ]]
) 2>/dev/null

! listening "$(<port)" || fail "another program listens on port $(<port), which a preview needs"

HOME=$PWD TMPDIR=$PWD/tmp PATH=$runtime/node/bin:$PATH OPENCLAW_STATE_DIR=$PWD/.openclaw OPENCLAW_CONFIG_PATH=$PWD/openclaw.json \
  OPENCLAW_CONFIG_READONLY=1 OPENCLAW_SUPERVISOR_MODE=external OPENCLAW_NO_RESPAWN=1 NODE_DISABLE_COMPILE_CACHE=1 \
  AWS_EC2_METADATA_DISABLED=true npm_config_offline=true "$runtime/openclaw/bin/openclaw" gateway run --port "$(<port)" </dev/null &>log &
gateway=$!
trap 'kill -KILL $(jobs -p) 2>/dev/null' EXIT

until ready; do
  if ! kill -0 "$gateway" 2>/dev/null || ((SECONDS > 240)); then
    tail -n 20 log >&2
    fail "the preview's gateway did not start"
  fi
  read -r -t 0.1 -N 1 _
  (($? > 128)) || exit # the controller has gone
done

dial || fail "the preview's gateway did not start"
tell ready yes
cat <&3 &
cat <&0 >&3 &
wait -n
