package engine

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"blastlab/engine/egress"
)

// ValueKind is the type of a flag's value.
type ValueKind string

// The kinds of value. The last three are lists.
const (
	ValueSize         ValueKind = "size"
	ValueNumber       ValueKind = "number"
	ValueCount        ValueKind = "count"
	ValueDuration     ValueKind = "duration"
	ValueUser         ValueKind = "user"
	ValueCapabilities ValueKind = "capabilities"
	ValueHosts        ValueKind = "hosts"
	ValueNetworks     ValueKind = "networks"
)

// IsList reports whether values of the kind are lists.
func (k ValueKind) IsList() bool {
	return k == ValueCapabilities || k == ValueHosts || k == ValueNetworks
}

const listSeparator = "+"

// value is a parsed flag value. Only the field of the flag's kind is set.
type value struct {
	amount   int64
	number   float64
	duration time.Duration
	word     string
	list     []string
}

func isNumericUser(s string) bool {
	ids := strings.Split(s, ":")
	return len(ids) <= 2 && !slices.ContainsFunc(ids, func(id string) bool {
		_, err := strconv.ParseUint(id, 10, 31)
		return err != nil
	})
}

func (f Flag) parse(s string) (value, error) {
	v, err := f.Value.parse(s)
	if err != nil {
		return v, &InputError{Cause: fmt.Sprintf("flag %s cannot be %q", f.ID, s), Cure: err.Error()}
	}
	return v, nil
}

// parse returns the cure as its error.
func (k ValueKind) parse(s string) (v value, err error) {
	switch k {
	case ValueSize:
		if v.amount, err = units.RAMInBytes(s); err != nil || v.amount <= 0 || v.amount > 1<<50 {
			return v, errors.New("give a size such as 64m or 2g")
		}
	case ValueCount:
		if v.amount, err = strconv.ParseInt(s, 10, 32); err != nil || v.amount <= 0 {
			return v, errors.New("give a whole number above zero, such as 100")
		}
	case ValueNumber:
		if v.number, err = strconv.ParseFloat(s, 64); err != nil || math.IsNaN(v.number) || v.number < 0.01 || v.number > 4096 {
			return v, errors.New("give a number of cores from 0.01, such as 0.5 or 2")
		}
	case ValueDuration:
		if v.duration, err = time.ParseDuration(s); err != nil || v.duration <= 0 {
			return v, errors.New("give a duration such as 30s or 5m")
		}
	case ValueUser:
		v.word = s
		if !isNumericUser(s) {
			return v, errors.New("give uid or uid:gid in numbers, such as 1000:1000")
		}
	case ValueCapabilities:
		v.list, err = parseCapabilities(splitList(s))
	case ValueHosts:
		v.list = splitList(s)
		_, err = egress.ParseAllowlist(v.list)
	case ValueNetworks:
		v.list = splitList(s)
		err = checkNetworks(v.list)
	default:
		if s != "" {
			return v, errors.New("it takes no value: name it to turn it on, or use --without")
		}
	}
	return v, err
}

func splitList(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(listSeparator+", ", r) })
}

func checkNetworks(list []string) error {
	for _, entry := range list {
		if _, err := netip.ParsePrefix(entry); err != nil {
			return fmt.Errorf("%q is not a CIDR; give one such as 192.0.2.0/24", entry)
		}
	}
	_, err := egress.ParseAllowlist(list)
	return err
}

func parseCapabilities(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, errors.New("name a capability, such as CHOWN, or ALL")
	}
	for i, name := range names {
		names[i] = strings.TrimPrefix(strings.ToUpper(name), "CAP_")
		if names[i] != "ALL" && !slices.Contains(capabilityNames, names[i]) {
			return nil, fmt.Errorf("%q is not a Linux capability; give names such as CHOWN+SETUID, or ALL", name)
		}
	}
	return names, nil
}

// FormatSize writes a byte count as Docker's flags do: 512m, 2g.
func FormatSize(bytes int64) string {
	for i, suffix := range []string{"g", "m", "k"} {
		if unit := int64(1) << (30 - 10*i); bytes != 0 && bytes%unit == 0 {
			return strconv.FormatInt(bytes/unit, 10) + suffix
		}
	}
	return strconv.FormatInt(bytes, 10)
}
