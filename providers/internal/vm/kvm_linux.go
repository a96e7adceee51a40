package vm

import (
	"errors"
	"fmt"
	"os"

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
		} else if !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("%s cannot make a machine: %w", device, err)
		}
	}
}
