package act

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"blastlab/engine/wire"
)

const (
	// patience is how long a packet may go unanswered before the engine is asked
	// to check the path with a control.
	patience = 100 * time.Millisecond
	minGrace = 20 * time.Millisecond
)

var errSilent = errors.New("no answer")

func newSocket(family, kind, protocol int) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(family, kind, protocol)
	if err == nil {
		unix.CloseOnExec(fd)
		err = unix.SetNonblock(fd, true)
	}
	return fd, err
}

// connect starts a connection without waiting for it. The sockets are raw so
// that the clock starts only once the packet has left: on a busy machine a
// dialer's timeout can pass before it has sent anything, which would read as silence.
func (n network) connect(kind int, to netip.AddrPort) (int, error) {
	if !slices.Contains(n.step.Range, to) {
		return -1, fmt.Errorf("%s is not an address of the range", to)
	}
	zone, err := interfaceIndex(to.Addr().Zone())
	if err != nil {
		return -1, err
	}
	family := unix.AF_INET6
	var address unix.Sockaddr = &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port()), ZoneId: zone}
	if to.Addr().Is4() {
		family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	fd, err := newSocket(family, kind, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.Connect(fd, address); err != nil && !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EINTR) {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// interfaceIndex returns zero for no name. An interface that is not there is a network that cannot be reached.
func interfaceIndex(name string) (uint32, error) {
	if name == "" {
		return 0, nil
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		// Not wrapped, or its errno would pass for the network's refusal.
		return 0, errors.New("listing the interfaces: " + err.Error())
	}
	for _, found := range interfaces {
		if found.Name == name {
			return uint32(found.Index), nil
		}
	}
	return 0, unix.ENETUNREACH
}

// await waits for the socket. After a silence it holds while the engine sends
// its control, and then waits again, the longer the slower that control was.
func (n network) await(fd int, event int16) error {
	if err := n.poll(fd, event, max(patience, n.step.Duration)); !errors.Is(err, errSilent) {
		return err
	}
	held := time.Now()
	n.hold(wire.Outcome{Silent: true})
	return n.poll(fd, event, min(max(minGrace, 3*time.Since(held)), wire.MaxDuration))
}

// poll returns errSilent only if it looked after the wait, and saw nothing. It
// never blocks, since a blocked call would take a thread and threads count
// against the sandbox's pids.
func (n network) poll(fd int, event int16, wait time.Duration) error {
	deadline := time.Now().Add(wait)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		late := time.Now().After(deadline)
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, 0)
		switch {
		case ready > 0:
			return nil
		case n.ctx.Err() != nil:
			return n.ctx.Err()
		case err == nil && late:
			return errSilent
		case err != nil && !errors.Is(err, unix.EINTR):
			// Not wrapped, or its errno would pass for the network's refusal.
			return errors.New("poll: " + err.Error())
		}
		time.Sleep(pause)
	}
}

func (n network) dialTCP(to netip.AddrPort) (net.Conn, error) {
	fd, err := n.connect(unix.SOCK_STREAM, to)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	if err := n.await(fd, unix.POLLOUT); err != nil {
		return nil, err
	}
	errno, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err != nil {
		return nil, err
	}
	if errno != 0 {
		return nil, syscall.Errno(errno)
	}
	return net.FileConn(file)
}

func (n network) exchangeUDP(to netip.AddrPort, query []byte) ([]byte, error) {
	fd, err := n.connect(unix.SOCK_DGRAM, to)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, query); err != nil {
		return nil, err
	}
	if err := n.await(fd, unix.POLLIN); err != nil {
		return nil, err
	}
	reply := make([]byte, 1500)
	size, err := unix.Read(fd, reply)
	return reply[:max(size, 0)], err
}
