package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Allowlist is a parsed list of destinations. The zero value matches nothing.
type Allowlist struct {
	entries []entry
}

// entry is a name, a wildcard or a range of addresses.
type entry struct {
	name     string
	wildcard bool
	prefix   netip.Prefix
	port     uint16 // zero for any
}

// ParseAllowlist reads entries of these forms, each with an optional ":port":
//
//	example.com      that name only
//	*.example.com    any name beneath it, at any depth, but not example.com
//	192.0.2.7        that address; with a port, IPv6 is written [2001:db8::7]:443
//	192.0.2.0/24     that range; with a port, IPv6 is written [2001:db8::/32]:443
//
// Case and a final dot are ignored, and international names match their xn--
// form. An entry that could never match is an error that says what to write
// instead; all such entries are reported together.
func ParseAllowlist(entries []string) (Allowlist, error) {
	var list Allowlist
	var faults []error
	seen := map[entry]bool{}
	for _, text := range entries {
		e, err := parseEntry(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
		if err != nil {
			faults = append(faults, fmt.Errorf("allowlist entry %q: %w", text, err))
		} else if !seen[e] {
			seen[e] = true
			list.entries = append(list.entries, e)
		}
	}
	if len(faults) > 0 {
		return Allowlist{}, errors.Join(faults...)
	}
	return list, nil
}

// Entries gives the list in canonical form, in order and without repeats.
func (a Allowlist) Entries() []string {
	texts := make([]string, len(a.entries))
	for i, e := range a.entries {
		texts[i] = e.String()
	}
	return texts
}

// match finds the first entry for h. Port zero, from DNS, matches any entry's port.
func (a Allowlist) match(h host, port uint16) (string, bool) {
	i := slices.IndexFunc(a.entries, func(e entry) bool {
		return e.covers(h) && (port == 0 || e.port == 0 || e.port == port)
	})
	if i < 0 {
		return "", false
	}
	return a.entries[i].String(), true
}

func (e entry) covers(h host) bool {
	switch {
	case e.prefix.IsValid():
		return e.prefix.Contains(h.addr)
	case e.wildcard:
		return strings.HasSuffix(h.name, "."+e.name)
	default:
		return h.name == e.name
	}
}

func (e entry) String() string {
	text := e.name
	switch {
	case e.wildcard:
		text = "*." + e.name
	case e.prefix.IsSingleIP():
		text = e.prefix.Addr().String()
	case e.prefix.IsValid():
		text = e.prefix.String()
	}
	if e.port == 0 {
		return text
	}
	if e.prefix.Addr().Is6() {
		text = "[" + text + "]"
	}
	return text + ":" + strconv.Itoa(int(e.port))
}

func parseEntry(text string) (entry, error) {
	if err := commonMistake(text); err != nil {
		return entry{}, err
	}
	var e entry
	text, port, hasPort := cutPort(text)
	var err error
	if hasPort {
		if e.port, err = parsePort(port); err != nil {
			return entry{}, err
		}
	}
	if strings.Contains(text, "/") {
		e.prefix, err = parsePrefix(text)
		return e, err
	}
	if text, e.wildcard = strings.CutPrefix(text, "*."); strings.Contains(text, "*") {
		return entry{}, errors.New(`"*" stands only as the whole first label, as in *.example.com; for addresses write a range, as in 192.0.2.0/24`)
	}
	h, err := parseHost(text)
	switch {
	case err != nil:
		return entry{}, err
	case e.wildcard && len("x."+h.name) > maxName:
		return entry{}, fmt.Errorf("no name fits beneath it: a name has at most %d characters", maxName)
	case !h.addr.IsValid():
		e.name = h.name
		return e, nil
	case e.wildcard:
		return entry{}, errors.New("a wildcard cannot cover addresses; write a range, as in 192.0.2.0/24")
	case h.addr.IsUnspecified():
		return entry{}, fmt.Errorf("that is no host's address; for every address write %s/0", h)
	}
	if _, err := netip.ParseAddr(text); err != nil {
		return entry{}, fmt.Errorf("programs differ on what that address means; if you mean %s, write that", h)
	}
	e.prefix = netip.PrefixFrom(h.addr, h.addr.BitLen())
	return e, nil
}

// commonMistake catches the spellings that other tools accept and then never match.
func commonMistake(text string) error {
	switch bare, _, _ := cutPort(text); {
	case text == "":
		return errors.New("it is empty; remove it")
	case strings.ContainsFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }):
		return errors.New("it holds several words; give each destination as its own entry")
	case strings.ContainsFunc(text, isStray):
		return errors.New("it holds stray characters, such as quotes or a dash pasted from a document; type it again")
	case bare == "*" || bare == "*." || bare == "*.*":
		return errors.New("that is no allowlist; to allow everything, use allow-all egress")
	case strings.Contains(text, "://"):
		if u, err := url.Parse(text); err == nil && u.Host != "" {
			return fmt.Errorf("only hosts are matched, not schemes or paths; write %q", u.Host)
		}
		return errors.New("only hosts are matched, not schemes or paths; write the host alone")
	case len(text) > 1 && text[0] == '.':
		return fmt.Errorf("a leading dot matches nothing; write %q for subdomains and %q for the name itself", "*"+text, text[1:])
	}
	if before, _, found := strings.Cut(text, "/"); found {
		if _, err := netip.ParseAddr(strings.TrimPrefix(before, "[")); err != nil {
			return fmt.Errorf("only hosts are matched, not paths; write %q, or a range such as 192.0.2.0/24", before)
		}
	}
	return nil
}

// isStray reports punctuation that IDNA would encode into a name nobody has.
func isStray(r rune) bool {
	return unicode.In(r, unicode.Quotation_Mark, unicode.Dash) && r != '-' || r == '`' || r == '…' || r == '•'
}

// cutPort splits off a port. Without brackets, two colons or more are IPv6.
func cutPort(text string) (rest, port string, found bool) {
	if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
		if rest, port, found = strings.Cut(inner, "]:"); found {
			return rest, port, true
		}
		if rest, closed := strings.CutSuffix(inner, "]"); closed {
			return rest, "", false
		}
	}
	if strings.Count(text, ":") == 1 {
		return strings.Cut(text, ":")
	}
	return text, "", false
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return prefix, errors.New("it is not a range; write one as 192.0.2.0/24, 2001:db8::/32 or [2001:db8::/32]:443")
	case prefix != prefix.Masked():
		return prefix, fmt.Errorf("it has host bits set; write %s for the range or %s for the one address", prefix.Masked(), prefix.Addr())
	case prefix.Addr().Is4In6():
		return netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96), nil
	}
	return prefix, nil
}
