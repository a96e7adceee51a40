package toolbox

import (
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
)

const grepOptions = "a,text c,count E,extended-regexp e,regexp= F,fixed-strings H h i,ignore-case l,files-with-matches " +
	"n,line-number o,only-matching q,quiet r,R,recursive s,no-messages v,invert-match w,word-regexp x,line-regexp"

type searcher struct {
	*call
	pattern       *regexp.Regexp
	showNames     bool
	found, failed bool
}

func grep(c *call) {
	patterns := c.opts["e"]
	if patterns == nil {
		if !c.needs(1) {
			return
		}
		patterns, c.args = c.args[:1], c.args[1:]
	}
	pattern, err := compileGrep(patterns, c.opts)
	if err != nil {
		c.exitf(statusUsage, "%v", err)
		return
	}
	s := searcher{call: c, pattern: pattern, showNames: len(c.args) > 1 || c.opts.has("H")}
	switch {
	case len(c.args) == 0 && c.opts.has("r"):
		s.directory("")
	case len(c.args) == 0:
		s.file("-")
	}
	for _, name := range c.args {
		if info, err := os.Stat(name); err == nil && info.IsDir() && c.opts.has("r") {
			s.directory(strings.TrimSuffix(name, "/") + "/")
		} else {
			s.file(name)
		}
	}
	switch {
	case s.found && (c.opts.has("q") || !s.failed):
		c.status = 0
	case s.failed:
		c.status = 2
	default:
		c.status = 1
	}
}

func compileGrep(patterns []string, opts options) (*regexp.Regexp, error) {
	var parts []string
	for pattern := range strings.SplitSeq(strings.Join(patterns, "\n"), "\n") {
		if opts.has("F") {
			pattern = regexp.QuoteMeta(pattern)
		} else {
			pattern = fromPOSIX(pattern, opts.has("E"))
		}
		parts = append(parts, pattern)
	}
	source := "(?:" + strings.Join(parts, "|") + ")"
	if opts.has("x") {
		source = "^" + source + "$"
	} else if opts.has("w") {
		source = `\b` + source + `\b`
	}
	if opts.has("i") {
		source = "(?i)" + source
	}
	pattern, err := regexp.Compile(source)
	if err == nil {
		pattern.Longest()
	}
	return pattern, err
}

// fromPOSIX turns a POSIX pattern into Go's syntax. In the basic kind these
// operators need a backslash, and stand for themselves without one.
func fromPOSIX(pattern string, extended bool) string {
	const operators = "+?|(){}"
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch char := pattern[i : i+1]; {
		case char == `\` && i+1 < len(pattern):
			i++
			if char = pattern[i : i+1]; char == "<" || char == ">" {
				char = "b"
			}
			if extended || !strings.Contains(operators, char) {
				out.WriteString(`\`)
			}
			out.WriteString(char)
		case !extended && (strings.Contains(operators, char) || char == "*" && i == 0):
			out.WriteString(`\` + char)
		default:
			out.WriteString(char)
		}
	}
	return out.String()
}

// directory searches beneath prefix, which is empty or ends in a slash.
func (s *searcher) directory(prefix string) {
	s.showNames = true
	entries, err := os.ReadDir(prefix + ".")
	s.report(err, strings.TrimSuffix(prefix, "/"))
	for _, entry := range entries {
		if entry.IsDir() {
			s.directory(prefix + entry.Name() + "/")
		} else if entry.Type().IsRegular() {
			s.file(prefix + entry.Name())
		}
	}
}

func (s *searcher) report(err error, name string) {
	s.failed = s.failed || err != nil
	if !s.opts.has("s") {
		s.fail(err, "%s", name)
	}
}

func (s *searcher) file(name string) {
	if s.found && s.opts.has("q") {
		return
	}
	label := ""
	if s.showNames && !s.opts.has("h") {
		label = name + ":"
	}
	number, matches := 0, 0
	firstIsEnough := s.opts.has("q") || s.opts.has("l")
	err := s.withInput(name, func(r io.Reader) error {
		return eachLine(r, func(line string) bool {
			number++
			if line = strings.TrimSuffix(line, "\n"); s.pattern.MatchString(line) == s.opts.has("v") {
				return true
			}
			matches++
			if !firstIsEnough && !s.opts.has("c") {
				s.show(label, number, line)
			}
			return !firstIsEnough && s.stdout.err == nil
		})
	})
	s.report(err, name)
	s.found = s.found || matches > 0
	switch {
	case err != nil || s.opts.has("q"):
	case s.opts.has("l") && matches > 0:
		s.println(name)
	case s.opts.has("c"):
		s.println(label + strconv.Itoa(matches))
	}
}

func (s *searcher) show(label string, number int, line string) {
	if s.opts.has("n") {
		label += strconv.Itoa(number) + ":"
	}
	if !s.opts.has("o") {
		s.println(label + line)
		return
	}
	for _, match := range s.pattern.FindAllString(line, -1) {
		if match != "" {
			s.println(label + match)
		}
	}
}
