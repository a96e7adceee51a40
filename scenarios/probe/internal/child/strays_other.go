//go:build !linux

package child

import "syscall"

const (
	adoptsOrphans = false
	maxrssUnit    = 1
)

func becomeSubreaper() {}

// killStrays can reach only the command's own process group here.
func killStrays(_ map[int]bool, group int) int {
	if group > 0 {
		_ = syscall.Kill(-group, syscall.SIGKILL)
	}
	return 0
}
