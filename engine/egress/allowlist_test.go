package egress

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var canonicalForms = map[string]string{
	"Good.TEST.": "good.test", "\ufeff good.test\r\n": "good.test", "*.Good.test:0443": "*.good.test:443", "_srv.a--b.test": "_srv.a--b.test",
	"Bücher.test": "xn--bcher-kva.test", "*.ｇood。test": "*.good.test", "localhost:8080": "localhost:8080",
	"192.0.2.7/32": "192.0.2.7", "192.0.2.0/24:22": "192.0.2.0/24:22", "0.0.0.0/0": "0.0.0.0/0",
	"::ffff:192.0.2.7": "192.0.2.7", "::ffff:192.0.2.0/120": "192.0.2.0/24",
	"[2001:DB8::7]": "2001:db8::7", "[2001:db8::7]:443": "[2001:db8::7]:443", "[2001:db8::/32]:443": "[2001:db8::/32]:443",
}

func TestEntriesAreCanonical(t *testing.T) {
	for text, want := range canonicalForms {
		if list, err := ParseAllowlist([]string{text, want}); err != nil || !slices.Equal(list.Entries(), []string{want}) {
			t.Errorf("%q: %q, %v", text, list.Entries(), err)
		}
	}
}

var cures = map[string]string{
	"":                           "remove it",
	".good.test":                 `write "*.good.test" for subdomains and "good.test" for the name itself`,
	"https://good.test:8443/api": `write "good.test:8443"`,
	"good.test/api":              `write "good.test"`,
	"*":                          "use allow-all",
	"*:443":                      "use allow-all",
	"*good.test":                 "whole first label",
	"api.*.test":                 "whole first label",
	"192.0.2.*":                  "write a range",
	"*.2.7":                      "write a range",
	"good.test:0":                "1 to 65535",
	"good.test:":                 "1 to 65535",
	"good.test:65536":            "1 to 65535",
	"good.test:80-90":            "one number",
	"good.test:*":                "leave it out",
	"192.0.2.7/24":               "write 192.0.2.0/24 for the range or 192.0.2.7 for the one address",
	"192.0.2.0/33":               "not a range",
	"2001:db8::/32:443":          "[2001:db8::/32]:443",
	"192.0.2.256":                "four numbers",
	"192.0.2.010":                "if you mean 192.0.2.8",
	"0.0.0.0":                    "write 0.0.0.0/0",
	"fe80::1%eth0":               "remove the %",
	"a.test, b.test":             "its own entry",
	"my–site.test":               "stray characters",
	"good..test":                 "between dots",
	"me@good.test":               `cannot contain '@'`,
	"“good.test”":                "stray characters",
	strings.Repeat("a.", 130):    "at most 253",
}

func TestDeadEntriesNameTheirCure(t *testing.T) {
	for text, cure := range cures {
		list, err := ParseAllowlist([]string{"fine.test", text})
		if err == nil || !strings.Contains(err.Error(), cure) || !strings.Contains(err.Error(), fmt.Sprintf("%q", text)) || len(list.Entries()) > 0 {
			t.Errorf("%q: %v, %q; want %q", text, err, list.Entries(), cure)
		}
	}
	if _, err := ParseAllowlist([]string{".a", "b", ".c"}); strings.Count(err.Error(), "allowlist entry") != 2 {
		t.Errorf("not all reported: %v", err)
	}
}

func TestNamesMatchByLabel(t *testing.T) {
	labels := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "a-b"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		listed := labels.Draw(t, "listed")
		entry, wildcard := strings.Join(listed, "."), rapid.Bool().Draw(t, "wildcard")
		if wildcard {
			entry = "*." + entry
		}
		for _, asked := range rapid.SliceOfN(labels, 20, 20).Draw(t, "asked") {
			extra := len(asked) - len(listed)
			want := extra >= 0 && slices.Equal(asked[extra:], listed) && wildcard == (extra > 0)
			for _, name := range []string{strings.Join(asked, "."), strings.ToUpper(strings.Join(asked, ".")) + "."} {
				var w world
				if got := outcome(w.policy(t, entry), name+":80"); (got == "") != want || !want && w.resolved != nil {
					t.Fatalf("%s against %s: %q, resolved %q", name, entry, got, w.resolved)
				}
			}
		}
	})
}

func TestEverySpellingOfAnAddressIsJudgedAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, bits := rapid.Uint32().Draw(t, "address"), rapid.IntRange(1, 31).Draw(t, "bits")
		a := byte(n >> 24)
		b := byte(n >> 16)
		c := byte(n >> 8)
		d := byte(n)
		addr := netip.AddrFrom4([4]byte{a, b, c, d})
		other := n ^ 1<<(32-bits)
		beside := netip.AddrFrom4([4]byte{byte(other >> 24), byte(other >> 16), byte(other >> 8), byte(other)})
		for _, spelling := range []string{
			addr.String(), addr.String() + ".", "[::ffff:" + addr.String() + "]", fmt.Sprint(n), fmt.Sprintf("0X%X", n),
			fmt.Sprintf("0%o.0%o.0x%x.%d", a, b, c, d), fmt.Sprintf("%d.%d", a, n&0xffffff),
		} {
			var w world
			refused := outcome(w.policy(t, netip.PrefixFrom(beside, bits).Masked().String()), spelling+":80")
			allowed := outcome(w.policy(t, netip.PrefixFrom(addr, bits).Masked().String()), spelling+":80")
			if refused != ReasonIPLiteral || allowed != "" {
				t.Fatalf("%s: %q unlisted, %q listed", spelling, refused, allowed)
			}
			w.expect(t, &w.dialed, addr.String()+":80")
			w.expect(t, &w.resolved)
		}
	})
}

// An accepted entry reads back as itself and matches something.
func FuzzParseAllowlist(f *testing.F) {
	for _, seeds := range []map[string]string{canonicalForms, cures} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, err := ParseAllowlist([]string{text})
		if err != nil {
			return
		}
		if again, err := ParseAllowlist(list.Entries()); err != nil || again.entries[0] != list.entries[0] {
			t.Fatalf("%q became %q, then %q, %v", text, list.Entries(), again.Entries(), err)
		}
		e := list.entries[0]
		name := e.name
		if e.wildcard {
			name = "x." + name
		} else if e.prefix.IsValid() {
			name = e.prefix.Addr().String()
		}
		hostport := net.JoinHostPort(name, fmt.Sprint(max(e.port, 1)))
		if _, d := (Policy{Mode: Allowlisted, Allow: list}).judgeHostPort(hostport); !d.Allowed {
			t.Fatalf("%q does not match %s", text, d)
		}
	})
}

// Whatever is asked, only listed names are looked up and only fit addresses dialled.
func FuzzDialContext(f *testing.F) {
	for _, seed := range []string{"good.test:80", "a.GOOD.test.:443", "notgood.test:80", "rebind.good.test:80", "0xa.5:80", "[::1%x]:1", "\x1b:80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, hostport string) {
		var w world
		outcome(w.policy(t, "good.test", "*.good.test"), hostport)
		for _, name := range w.resolved {
			if name != "good.test" && !strings.HasSuffix(name, ".good.test") {
				t.Fatalf("looked up %q", name)
			}
		}
		if slices.ContainsFunc(w.dialed, func(dest string) bool { return w.resolved == nil || strings.HasPrefix(dest, "10.") }) {
			t.Fatalf("dialled %q", w.dialed)
		}
		if w.logged == nil || strings.ContainsFunc(strings.Join(w.logged, ""), func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("logged %q", w.logged)
		}
	})
}
