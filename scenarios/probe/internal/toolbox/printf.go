package toolbox

import (
	"cmp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

func printf(c *call) {
	if len(c.args) > 0 && c.args[0] == "--" {
		c.args = c.args[1:]
	}
	if !c.needs(1) {
		return
	}
	format := c.args[0]
	c.args = c.args[1:]
	for before := -1; before != len(c.args); { // the format is reused while it takes arguments
		before = len(c.args)
		if !c.printFormat(format) || len(c.args) == 0 {
			return
		}
	}
}

// printFormat takes what it prints from c.args, and reports whether format was valid.
func (c *call) printFormat(format string) bool {
	for {
		text, directive, found := strings.Cut(format, "%")
		c.printf("%s", unescape(text))
		if !found {
			return true
		}
		format = strings.TrimLeft(directive, "-+ #0123456789.")
		spec := "%" + strings.TrimSuffix(directive, format)
		if format == "" || !strings.ContainsAny(format[:1], "%bcqsdiuoxXeEfgG") {
			c.exitf(1, "%s: invalid conversion specification", spec+format[:min(len(format), 1)])
			return false
		}
		verb, arg := format[:1], ""
		format = format[1:]
		if verb != "%" && len(c.args) > 0 {
			arg, c.args = c.args[0], c.args[1:]
		}
		c.printValue(spec, verb, arg)
	}
}

func (c *call) printValue(spec, verb, arg string) {
	var err error
	switch verb {
	case "%":
		c.printf("%%")
	case "s":
		c.printf(spec+"s", arg)
	case "b":
		c.printf(spec+"s", unescape(arg))
	case "c":
		c.printf(spec+"s", arg[:min(len(arg), 1)])
	case "q":
		c.printf(spec+"s", quote(arg))
	case "e", "E", "f", "g", "G":
		var number float64
		number, err = strconv.ParseFloat(cmp.Or(strings.TrimSpace(arg), "0"), 64)
		c.printf(spec+verb, number)
	default:
		var number int64
		number, err = strconv.ParseInt(cmp.Or(strings.TrimSpace(arg), "0"), 0, 64)
		if verb == "d" || verb == "i" {
			c.printf(spec+"d", number)
		} else {
			c.printf(spec+strings.Replace(verb, "u", "d", 1), uint64(number))
		}
	}
	if err != nil {
		c.exitf(1, "%s: invalid number", arg)
	}
}

// unescape expands backslash sequences. Given no arguments, Format leaves "%" alone.
func unescape(text string) string {
	text, _, _ = expand.Format(&expand.Config{}, text, nil)
	return text
}
