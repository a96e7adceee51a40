x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  cap_add: [CHOWN, SETUID]
  user: root

services:
  agent:
    <<: *confined
    image: agent-image
    command: ["agent", "--serve"] # keep this
    user: "1000:1000"
    security_opt:
    - no-new-privileges:true
    tmpfs: /tmp:size=64m
    volumes:
      - type: bind
        source: ./
        target: /workspace
    networks:
      sandbox:
        aliases: [agent]
    deploy:
      resources:
        limits:
          cpus: "1.0"
          memory: ${MEMORY:-0.5G}
          pids: 100

networks:
  sandbox:
    internal: true
