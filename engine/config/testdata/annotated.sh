$ docker run --rm -it \
  --read-only \                                      # the image can't change
  --tmpfs /tmp:rw,size=64m \                         # scratch space
  -v "$WORKSPACE:/workspace:rw" \                    # the project
  -v "$WORKSPACE:/workspace:rw" \                    # (again)
  --network sandbox-net \                            # made elsewhere
  --memory 512m --cpus 1.0 \                         # budget
  --pids-limit 100 \                                 # processes
  --cap-drop ALL --cap-add CHOWN --cap-add SETUID \  # capabilities
  --security-opt no-new-privileges \                 # setuid does nothing
  --user 1000:1000 \                                 # not root
  agent-image:tag
