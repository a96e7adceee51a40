package toolbox

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// options holds the values given for each option, under its first name.
type options map[string][]string

func (o options) has(name string) bool { return len(o[name]) > 0 }

// last gives the value that counts, or "".
func (o options) last(name string) string {
	if values := o[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// parseOptions reads arguments as GNU getopt does. Each word of spec is an
// option's names joined by commas, with "=" at the end if it takes a value. The
// word "+" stops at the first operand, and "#" reads -5 as -n 5.
func parseOptions(spec string, args []string) (opts options, operands []string, err error) {
	p := optionParser{spec: strings.Fields(spec), rest: args, opts: options{}}
	for len(p.rest) > 0 && err == nil {
		arg := p.rest[0]
		p.rest = p.rest[1:]
		switch {
		case arg == "--":
			return p.opts, append(operands, p.rest...), nil
		case len(arg) < 2 || arg[0] != '-':
			operands = append(operands, arg)
			if slices.Contains(p.spec, "+") {
				return p.opts, append(operands, p.rest...), nil
			}
		case arg[1] == '-':
			err = p.long(arg[2:])
		case slices.Contains(p.spec, "#") && isDigits(arg[1:]):
			p.opts["n"] = append(p.opts["n"], arg[1:])
		default:
			err = p.short(arg[1:])
		}
	}
	return p.opts, operands, err
}

type optionParser struct {
	spec, rest []string
	opts       options
}

func (p *optionParser) find(name string) (key string, takesValue bool) {
	for _, word := range p.spec {
		word, takesValue := strings.CutSuffix(word, "=")
		if names := strings.Split(word, ","); word != "+" && word != "#" && slices.Contains(names, name) {
			return names[0], takesValue
		}
	}
	return "", false
}

func (p *optionParser) long(arg string) error {
	name, value, attached := strings.Cut(arg, "=")
	key, takesValue := p.find(name)
	switch {
	case key == "" || len(name) == 1:
		return fmt.Errorf("unrecognized option '--%s'", name)
	case attached && !takesValue:
		return fmt.Errorf("option '--%s' doesn't allow an argument", name)
	case takesValue && !attached:
		return p.takeNext(key, "--"+name)
	}
	p.opts[key] = append(p.opts[key], value)
	return nil
}

func (p *optionParser) short(letters string) error {
	for i, letter := range letters {
		key, takesValue := p.find(string(letter))
		switch {
		case key == "":
			return fmt.Errorf("invalid option -- %q", letter)
		case takesValue && i+1 == len(letters):
			return p.takeNext(key, "-"+string(letter))
		case takesValue:
			p.opts[key] = append(p.opts[key], letters[i+1:])
			return nil
		}
		p.opts[key] = append(p.opts[key], "")
	}
	return nil
}

func (p *optionParser) takeNext(key, spelled string) error {
	if len(p.rest) == 0 {
		return fmt.Errorf("option '%s' requires an argument", spelled)
	}
	p.opts[key], p.rest = append(p.opts[key], p.rest[0]), p.rest[1:]
	return nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// parseSize reads a count with an optional unit: K, M, G or KiB and so on are
// powers of 1024, and KB, MB, GB powers of 1000.
func parseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, unit), 10, 64)
	if err != nil || unit == "" {
		return n, err == nil
	}
	power := strings.Index("KMGT", strings.ToUpper(unit[:1])) + 1
	base, known := map[string]int64{"": 1024, "iB": 1024, "B": 1000}[unit[1:]]
	if power == 0 || !known {
		return 0, false
	}
	for range power {
		if n > math.MaxInt64/base {
			return 0, false
		}
		n *= base
	}
	return n, true
}
