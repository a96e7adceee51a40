package vm

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"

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
	// Some clouds offer a KVM device with no hardware behind it, which boots only specially built kernels.
	if cpu, _ := os.ReadFile("/proc/cpuinfo"); device == "/dev/kvm" && runtime.GOARCH == "amd64" && !regexp.MustCompile(` (vmx|svm)\b`).Match(cpu) {
		return errors.New("this processor offers no hardware virtualisation")
	}
	for {
		machine, err := unix.IoctlRetInt(int(kvm.Fd()), createVM)
		if err == nil {
			return unix.Close(machine)
		} else if !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("%s cannot make a machine: %w", device, err)
		}
	}
}
