//go:build !linux

package agent

func shieldFromChildren() {}

func allowUnassigned(uintptr) {}
