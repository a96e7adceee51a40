#!/usr/bin/env bash
set -euo pipefail

IMAGE="${IMAGE:-agent-image}"
NET=sandbox-net
LIMITS="-m512MB --cpus=1 --pids-limit=100"
args=(
  --read-only
  --mount type=tmpfs,destination=/tmp,tmpfs-size=67108864
  --cap-drop=all
)
args+=(--cap-add cap_chown --cap-add=SETUID)

start() {
  sudo -E docker container run -itu1000:1000 "${args[@]}" $LIMITS \
    --mount "type=bind,src=$(pwd),dst=/workspace" `# the project` \
    --net="$NET" --security-opt=no-new-privileges:true "$IMAGE" "$@"
}

docker network inspect "$NET" >/dev/null || docker network create "$NET" --internal
start "$@"
