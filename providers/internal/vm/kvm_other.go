//go:build !linux

package vm

import "errors"

// CheckKVM always fails here.
func CheckKVM(string) error { return errors.New("KVM is a feature of Linux") }
