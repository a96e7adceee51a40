# `goreleaser release --snapshot --clean` builds the archives into dist/.
version: 2
project_name: blastlab

env:
  - CGO_ENABLED=0

# Every archive holds both Linux probes, since a sandbox's processor need not be
# the client's. GoReleaser puts a build only into its own platform's archive, so
# they are made here, in a folder that hides itself from git.
before:
  hooks:
    - sh -c 'rm -rf .release && mkdir -p .release/completions && echo "*" >.release/.gitignore'
    - env GOOS=linux GOARCH=amd64 go build -trimpath -ldflags "-s -w" -o .release/blastlab-probe-linux-amd64 ./cmd/blastlab-probe
    - env GOOS=linux GOARCH=arm64 go build -trimpath -ldflags "-s -w" -o .release/blastlab-probe-linux-arm64 ./cmd/blastlab-probe
    - go build -trimpath -o .release/blastlab ./cmd/blastlab
    - sh -c '.release/blastlab completion bash >.release/completions/blastlab.bash'
    - sh -c '.release/blastlab completion zsh >.release/completions/_blastlab'
    - sh -c '.release/blastlab completion fish >.release/completions/blastlab.fish'

builds:
  - main: ./cmd/blastlab
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - src: .release/blastlab-probe-linux-*
        strip_parent: true
        info: {mode: 0755}
      - src: .release/completions/*
        dst: completions
      - LICENSE
      - README.md
      - docs
      # The README shows them.
      - assets/pictures

checksum:
  name_template: checksums.txt

changelog:
  sort: asc

release:
  draft: true
