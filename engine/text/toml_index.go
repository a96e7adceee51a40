package text

import (
	"slices"
	"strconv"
	"strings"
)

// maxTOMLDepth bounds the nesting of tables and arrays.
const maxTOMLDepth = 32

// TOMLLine returns the line on which a key is first set, or 0 if it is not.
// An element of an array, or of an array of tables, is named by its index:
// TOMLLine(source, "step", "2", "action").
func TOMLLine(source string, key ...string) int {
	return indexTOML(source).lines[pathID(key)]
}

func pathID(path []string) string { return strings.Join(path, "\x00") }

// tomlIndex places keys on lines, which the decoder does not do. It survives
// any input, and leaves judging the syntax to the decoder.
type tomlIndex struct {
	lines   map[string]int
	tooDeep int // The line on which nesting passed the limit, or 0.

	rest   string
	line   int
	tables map[string]int // Elements so far of each array of tables.
}

func indexTOML(source string) *tomlIndex {
	x := &tomlIndex{lines: map[string]int{}, tables: map[string]int{}, rest: strings.TrimPrefix(source, "\ufeff"), line: 1}
	var table []string
	for x.skipBlank(); x.rest != ""; x.skipBlank() {
		if x.accept("[") {
			table = x.header()
		} else {
			x.pair(table)
		}
	}
	return x
}

// nearest returns the line of path or, failing that, of its closest parent.
func (x *tomlIndex) nearest(path []string) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if line := x.lines[pathID(path)]; line > 0 {
			return line
		}
	}
	return 0
}

func (x *tomlIndex) header() []string {
	isArray := x.accept("[")
	var path []string
	parts := x.key()
	for i, part := range parts {
		path = x.child(path, part)
		id := pathID(path)
		if isArray && i == len(parts)-1 {
			x.tables[id]++
		}
		if n := x.tables[id]; n > 0 {
			path = x.child(path, strconv.Itoa(n-1))
		}
	}
	x.accept("]")
	x.accept("]")
	return path
}

func (x *tomlIndex) pair(path []string) {
	before := len(x.rest)
	for _, part := range x.key() {
		path = x.child(path, part)
	}
	if x.accept("=") {
		x.value(path)
	} else if len(x.rest) == before {
		x.advance(1)
	}
}

func (x *tomlIndex) value(path []string) {
	x.skipBlank()
	switch {
	case x.accept("["):
		for i := 0; x.more("]"); i++ {
			before := len(x.rest)
			x.value(x.child(path, strconv.Itoa(i)))
			if len(x.rest) == before {
				x.advance(1)
			}
		}
	case x.accept("{"):
		for x.more("}") {
			x.pair(path)
		}
	case x.atQuote():
		x.quoted()
	default:
		x.until(",]}#\n")
	}
}

// more moves to the next element of a bracketed list, or past its end.
func (x *tomlIndex) more(closer string) bool {
	for x.skipBlank(); x.accept(","); {
		x.skipBlank()
	}
	return x.rest != "" && !x.accept(closer)
}

func (x *tomlIndex) child(path []string, name string) []string {
	if len(path) >= maxTOMLDepth {
		x.tooDeep, x.rest = x.line, ""
		return path
	}
	// Clipping long names keeps the index small whatever the input.
	path = append(slices.Clip(path), name[:min(len(name), 256)])
	if id := pathID(path); x.lines[id] == 0 {
		x.lines[id] = x.line
	}
	return path
}

func (x *tomlIndex) key() (parts []string) {
	for {
		x.rest = strings.TrimLeft(x.rest, " \t")
		if x.atQuote() {
			parts = append(parts, x.quoted())
		} else {
			parts = append(parts, x.until(".=[]{},#\"' \t\r\n"))
		}
		x.rest = strings.TrimLeft(x.rest, " \t")
		if !x.accept(".") {
			return parts
		}
	}
}

func (x *tomlIndex) atQuote() bool { return x.rest != "" && (x.rest[0] == '"' || x.rest[0] == '\'') }

func (x *tomlIndex) quoted() string {
	quote := x.rest[:1]
	closer := quote
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(x.rest, triple) {
		closer = triple
	}
	end := len(closer)
	for end < len(x.rest) && !strings.HasPrefix(x.rest[end:], closer) {
		if quote == `"` && x.rest[end] == '\\' {
			end++
		}
		end++
	}
	// A multi-line string may end with quotes of its own.
	for closer != quote && end < len(x.rest) && strings.HasPrefix(x.rest[end+1:], closer) {
		end++
	}
	literal := x.advance(end + len(closer))
	if s, err := strconv.Unquote(literal); err == nil && quote == `"` {
		return s
	}
	return strings.Trim(literal, quote)
}

func (x *tomlIndex) skipBlank() {
	for {
		x.advance(len(x.rest) - len(strings.TrimLeft(x.rest, " \t\r\n")))
		if !x.accept("#") {
			return
		}
		x.until("\n")
	}
}

func (x *tomlIndex) accept(prefix string) (ok bool) {
	x.rest, ok = strings.CutPrefix(x.rest, prefix)
	return ok
}

func (x *tomlIndex) until(stops string) string {
	if i := strings.IndexAny(x.rest, stops); i >= 0 {
		return x.advance(i)
	}
	return x.advance(len(x.rest))
}

func (x *tomlIndex) advance(n int) string {
	passed := x.rest[:min(n, len(x.rest))]
	x.rest = x.rest[len(passed):]
	x.line += strings.Count(passed, "\n")
	return passed
}
