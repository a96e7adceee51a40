package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// CheckKVM returns why this user cannot make a machine with the KVM device, or nil.
func CheckKVM(device string) error {
	const createVM = 0xae01
	kvm, err := os.OpenFile(device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer kvm.Close()
	for {
		machine, err := unix.IoctlRetInt(int(kvm.Fd()), createVM)
		if err == nil {
			return unix.Close(machine)
		} else if !errors.Is(err, syscall.EINTR) {
			return fmt.Errorf("%s cannot make a machine: %w", device, err)
		}
	}
}

// Version returns the first line that a hypervisor prints for --version.
func Version(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env, cmd.WaitDelay = []string{}, time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s --version: %w", program, err)
	}
	line, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return line, nil
}
