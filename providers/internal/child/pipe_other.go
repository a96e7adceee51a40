//go:build !linux

package child

import "errors"

// GrowOutputPipe works only on Linux.
func (*Process) GrowOutputPipe(int) error { return errors.ErrUnsupported }
