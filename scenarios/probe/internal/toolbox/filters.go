package toolbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
)

// eachInput calls read on each file operand, or on standard input for "-" or none.
func (c *call) eachInput(read func(name string, r io.Reader) error) {
	names := c.args
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		err := c.withInput(name, func(r io.Reader) error { return read(name, r) })
		if c.stdout.err != nil {
			return
		}
		c.fail(err, "%s", name)
	}
}

func (c *call) withInput(name string, read func(io.Reader) error) error {
	if name == "-" {
		return read(c.stdin)
	}
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return read(f)
}

// eachLine passes lines, with their newline, until use returns false.
func eachLine(r io.Reader, use func(line string) bool) error {
	lines := bufio.NewReader(r)
	for {
		line, err := lines.ReadString('\n')
		if line != "" && !use(line) || err != nil {
			return ignoreEOF(err)
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func cat(c *call) {
	number := 0
	c.eachInput(func(_ string, r io.Reader) error {
		if !c.opts.has("n") {
			_, err := io.Copy(c.stdout, r)
			return err
		}
		return eachLine(r, func(line string) bool {
			number++
			c.printf("%6d\t%s", number, line)
			return c.stdout.err == nil
		})
	})
}

// portion is how much head or tail was asked for.
type portion struct {
	count            int64
	bytes, fromStart bool
}

func (c *call) eachPortion(show func(p portion, r io.Reader) error) {
	text, p := "10", portion{bytes: c.opts.has("c")}
	if p.bytes {
		text = c.opts.last("c")
	} else if c.opts.has("n") {
		text = c.opts.last("n")
	}
	digits, fromStart := strings.CutPrefix(text, "+")
	count, ok := parseSize(digits)
	if !ok {
		c.misuse("invalid number: '%s'", text)
		return
	}
	p.count, p.fromStart = count, fromStart
	gap := ""
	c.eachInput(func(name string, r io.Reader) error {
		if len(c.args) > 1 && !c.opts.has("q") {
			c.printf("%s==> %s <==\n", gap, name)
			gap = "\n"
		}
		return show(p, r)
	})
}

func head(c *call) {
	c.eachPortion(func(p portion, r io.Reader) error {
		if p.bytes || p.count == 0 {
			_, err := io.CopyN(c.stdout, r, p.count)
			return ignoreEOF(err)
		}
		return eachLine(r, func(line string) bool {
			c.printf("%s", line)
			p.count--
			return p.count > 0 && c.stdout.err == nil
		})
	})
}

func tail(c *call) {
	c.eachPortion(func(p portion, r io.Reader) error {
		if p.bytes {
			return tailBytes(c.stdout, p, r)
		}
		var kept []string
		err := eachLine(r, func(line string) bool {
			if !p.fromStart {
				if kept = append(kept, line); int64(len(kept)) > p.count {
					kept = kept[1:]
				}
			} else if p.count--; p.count <= 0 {
				c.printf("%s", line)
			}
			return c.stdout.err == nil
		})
		c.printf("%s", strings.Join(kept, ""))
		return err
	})
}

func tailBytes(w io.Writer, p portion, r io.Reader) error {
	if p.fromStart {
		_, err := io.CopyN(io.Discard, r, max(p.count-1, 0))
		if err == nil {
			_, err = io.Copy(w, r)
		}
		return ignoreEOF(err)
	}
	var kept []byte
	for chunk := make([]byte, 32<<10); ; {
		n, err := r.Read(chunk)
		kept = append(kept, chunk[:n]...)
		kept = kept[max(int64(len(kept))-p.count, 0):]
		if err != nil {
			_, _ = w.Write(kept)
			return ignoreEOF(err)
		}
	}
}

// wcColumns are the option letters, in the order that counts holds them.
const wcColumns = "lwmc"

type counts [len(wcColumns)]int64

func wc(c *call) {
	if len(c.opts) == 0 {
		c.opts = options{"l": {""}, "w": {""}, "c": {""}}
	}
	width := 7
	if len(c.opts) == 1 && len(c.args) <= 1 {
		width = 1
	}
	show := func(n counts, name string) {
		var fields []string
		for i, letter := range wcColumns {
			if c.opts.has(string(letter)) {
				fields = append(fields, fmt.Sprintf("%*d", width, n[i]))
			}
		}
		if len(c.args) > 0 {
			fields = append(fields, name)
		}
		c.println(strings.Join(fields, " "))
	}
	var total counts
	c.eachInput(func(name string, r io.Reader) error {
		n, err := count(bufio.NewReader(r))
		if err == nil {
			show(n, name)
		}
		for i := range n {
			total[i] += n[i]
		}
		return err
	})
	if len(c.args) > 1 {
		show(total, "total")
	}
}

func count(r *bufio.Reader) (counts, error) {
	var lines, words, chars, bytes int64
	for inWord := false; ; {
		char, size, err := r.ReadRune()
		if err != nil {
			return counts{lines, words, chars, bytes}, ignoreEOF(err)
		}
		chars++
		bytes += int64(size)
		if char == '\n' {
			lines++
		}
		wasInWord := inWord
		if inWord = !unicode.IsSpace(char); inWord && !wasInWord {
			words++
		}
	}
}

func tee(c *call) {
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if c.opts.has("a") {
		flag = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	files := make([]*os.File, len(c.args))
	for i, name := range c.args {
		if f, err := os.OpenFile(name, flag, 0o666); !c.fail(err, "%s", name) {
			files[i] = f
			defer f.Close()
		}
	}
	for chunk := make([]byte, 32<<10); c.stdout.err == nil; {
		n, err := c.stdin.Read(chunk)
		for i, f := range files {
			if f == nil {
				continue
			}
			if _, err := f.Write(chunk[:n]); c.fail(err, "%s", f.Name()) {
				files[i] = nil
			}
		}
		_, _ = c.stdout.Write(chunk[:n])
		if err != nil {
			c.fail(ignoreEOF(err), "standard input")
			return
		}
	}
}
