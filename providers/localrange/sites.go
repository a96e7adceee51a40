package localrange

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"blastlab/engine"
)

const (
	// maxDatagram is ample for a DNS query.
	maxDatagram = 4096
	// retryPause keeps a listener from spinning while the process is out of descriptors.
	retryPause = 20 * time.Millisecond
)

var (
	sharedIP = netip.MustParseAddr("127.0.0.1")
	// targetIPs are tried in turn: macOS routes only one address of 127/8.
	targetIPs = []netip.Addr{netip.MustParseAddr("127.0.0.2"), netip.IPv6Loopback()}
)

// sites holds the listeners that have been asked for so far. Its owner locks it.
type sites struct {
	services  engine.RangeServices
	addresses map[engine.Site]netip.AddrPort
	listeners []io.Closer
}

func (s *sites) address(site engine.Site) (netip.AddrPort, error) {
	if address, ok := s.addresses[site]; ok {
		return address, nil
	}
	address, err := s.start(site)
	if err != nil {
		return netip.AddrPort{}, err
	}
	if s.addresses == nil {
		s.addresses = map[engine.Site]netip.AddrPort{}
	}
	s.addresses[site] = address
	return address, nil
}

func (s *sites) start(site engine.Site) (netip.AddrPort, error) {
	switch site {
	case engine.SiteResolver:
		return s.listenDNS()
	case engine.SiteWorld, engine.SiteMetadata, engine.SiteHost, engine.SiteNeighbour:
		return s.listen(site, sharedIP)
	case engine.SiteSSH:
		// Any port can stand for 22 here, where nothing on the way tells ports apart.
		return s.listen(site, sharedIP)
	case engine.SiteHostIPv6:
		address, err := s.listen(site, netip.IPv6Loopback())
		if err != nil {
			return address, &engine.NoSiteError{Reason: "this machine has IPv6 turned off, so no control can reach it that way"}
		}
		return address, nil
	case engine.SiteTarget:
		for _, ip := range targetIPs {
			if address, err := s.listen(site, ip); err == nil {
				return address, nil
			}
		}
		return netip.AddrPort{}, &engine.NoSiteError{
			Reason: "the target needs an address of its own, and this machine has neither 127.0.0.2 nor ::1",
		}
	}
	return netip.AddrPort{}, &engine.NoSiteError{Reason: fmt.Sprintf("a local range has no site %q", site)}
}

func (s *sites) listen(site engine.Site, ip netip.Addr) (netip.AddrPort, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("cannot start the range's %s: %w", site, err)
	}
	s.listeners = append(s.listeners, listener)
	go untilClosed(func() error {
		conn, err := listener.Accept()
		if err == nil {
			s.services.ServeConn(site, conn)
		}
		return err
	})
	return netip.AddrPortFrom(ip, listener.Addr().(*net.TCPAddr).AddrPort().Port()), nil
}

func (s *sites) listenDNS() (netip.AddrPort, error) {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(sharedIP, 0)))
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("cannot start the range's resolver: %w", err)
	}
	s.listeners = append(s.listeners, conn)
	buffer := make([]byte, maxDatagram)
	go untilClosed(func() error {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return err
		}
		if reply := s.services.Answer(slices.Clone(buffer[:n])); reply != nil {
			_, _ = conn.WriteToUDPAddrPort(reply, from)
		}
		return nil
	})
	return netip.AddrPortFrom(sharedIP, conn.LocalAddr().(*net.UDPAddr).AddrPort().Port()), nil
}

// untilClosed continues after temporary errors, because a site that fell silent would
// look like a sandbox that blocks it.
func untilClosed(serveOne func() error) {
	for {
		if err := serveOne(); errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryPause)
		}
	}
}

func (s *sites) close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}
