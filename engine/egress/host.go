package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxName  = 253
	maxLabel = 63
)

// host is a destination in its one canonical form: a name or an address.
type host struct {
	name string     // lower-case ASCII with no final dot
	addr netip.Addr // never IPv4-mapped
}

func (h host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

// parseHost is shared by entries and requests, so both are read alike.
func parseHost(text string) (host, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		if addr.Zone() != "" {
			return host{}, errors.New("an address cannot have a zone; remove the % and what follows")
		}
		return host{addr: addr.Unmap()}, nil
	}
	name, err := asciiName(text)
	if err != nil {
		return host{}, err
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if err := checkLabel(label); err != nil {
			return host{}, err
		}
	}
	if !isNumber(labels[len(labels)-1]) {
		return host{name: name}, nil
	}
	addr, ok := parseLooseIPv4(labels)
	if !ok {
		return host{}, errors.New("it ends in a number but is no IPv4 address; write four numbers from 0 to 255")
	}
	return host{addr: addr}, nil
}

func asciiName(text string) (string, error) {
	if len(text) > 4*maxName || !utf8.ValidString(text) {
		return "", fmt.Errorf("a name is valid text of at most %d characters", maxName)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		if text, err = idna.Lookup.ToASCII(text); err != nil {
			return "", errors.New("it is not a valid international name; check it for stray characters, or write its xn-- form")
		}
	}
	if text = strings.TrimSuffix(text, "."); len(text) > maxName {
		return "", fmt.Errorf("a name has at most %d characters", maxName)
	}
	return strings.ToLower(text), nil
}

func checkLabel(label string) error {
	if label == "" || len(label) > maxLabel {
		return fmt.Errorf("each part between dots has 1 to %d characters", maxLabel)
	}
	for _, r := range label {
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_' {
			return fmt.Errorf("a name cannot contain %q; use letters, digits, hyphens and dots", r)
		}
	}
	return nil
}

func isNumber(label string) bool {
	if digits, hex := strings.CutPrefix(label, "0x"); hex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}

// parseLooseIPv4 reads what inet_aton and browsers read: 2130706433, 0x7f.1, 0177.0.0.1.
func parseLooseIPv4(parts []string) (netip.Addr, bool) {
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var value uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i // the last part fills what is left
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil || !isNumber(part) {
			return netip.Addr{}, false
		}
		value = value<<bits | n
	}
	return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}), true
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port is one number from 1 to 65535; leave it out to allow every port")
	}
	return uint16(port), nil
}
