//go:build !linux

package cloudtest

import (
	"errors"
	"os/exec"
)

func jailed(string, []string) *exec.Cmd { return &exec.Cmd{Err: errors.ErrUnsupported} }
