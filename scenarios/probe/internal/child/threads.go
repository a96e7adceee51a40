package child

import (
	"runtime"
	"sync"
)

// ReserveThreads has the Go runtime make n threads now and keep them idle. It
// dies if it ever fails to make one, which it would while a fork bomb holds
// every pid of the sandbox.
func ReserveThreads(n int) {
	var locked, done sync.WaitGroup
	release := make(chan struct{})
	locked.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			<-release
		})
	}
	locked.Wait()
	close(release)
	done.Wait()
}
