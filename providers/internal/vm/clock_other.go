//go:build !amd64

package vm

// ClockArguments is empty, since only x86 guests are ever emulated.
func ClockArguments() string { return "" }
