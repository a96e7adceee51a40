package toolbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const maxBlock = 4 << 30

type ddPlan struct {
	in, out                    string
	block, count, skip, seek   int64
	sync, keep, whole, quietly bool
}

func parseDD(operands []string) (ddPlan, error) {
	plan := ddPlan{in: "-", block: 512, count: -1}
	sizes := map[string]*int64{"bs": &plan.block, "count": &plan.count, "skip": &plan.skip, "seek": &plan.seek}
	switches := map[string]*bool{
		"conv=fsync": &plan.sync, "conv=fdatasync": &plan.sync, "conv=notrunc": &plan.keep,
		"iflag=fullblock": &plan.whole, "status=none": &plan.quietly, "status=progress": new(bool),
	}
	for _, operand := range operands {
		switch key, value, _ := strings.Cut(operand, "="); {
		case key == "if":
			plan.in = value
		case key == "of":
			plan.out = value
		case sizes[key] != nil:
			n, ok := parseSize(value)
			if !ok || key == "bs" && (n == 0 || n > maxBlock) {
				return plan, fmt.Errorf("invalid number: '%s'", value)
			}
			*sizes[key] = n
		default:
			for word := range strings.SplitSeq(value, ",") {
				on := switches[key+"="+word]
				if on == nil {
					return plan, fmt.Errorf("unrecognized operand '%s'", operand)
				}
				*on = true
			}
		}
	}
	return plan, nil
}

func dd(c *call) {
	plan, err := parseDD(c.args)
	if err != nil {
		c.misuse("%v", err)
		return
	}
	c.fail(c.withInput(plan.in, func(in io.Reader) error {
		if plan.out == "" {
			plan.copy(c, c.stdout.w, in)
			return nil
		}
		f, err := plan.create()
		if c.fail(err, "failed to open '%s'", plan.out) {
			return nil
		}
		plan.copy(c, f, in)
		if plan.sync {
			c.fail(f.Sync(), "fsync failed for '%s'", plan.out)
		}
		c.fail(f.Close(), "closing output file '%s'", plan.out)
		return nil
	}), "failed to open '%s'", plan.in)
}

func (p ddPlan) create() (*os.File, error) {
	f, err := os.OpenFile(p.out, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if info, statErr := f.Stat(); statErr == nil && info.Mode().IsRegular() && !p.keep {
		err = f.Truncate(p.seek * p.block)
	}
	if err == nil && p.seek > 0 {
		_, err = f.Seek(p.seek*p.block, io.SeekStart)
	}
	if err != nil {
		f.Close()
	}
	return f, err
}

// records counts whole and partial blocks.
type records struct{ whole, partial int64 }

func (r *records) add(n int, block int64) {
	if int64(n) == block {
		r.whole++
	} else if n > 0 {
		r.partial++
	}
}

func (p ddPlan) copy(c *call, out io.Writer, in io.Reader) {
	var read, written records
	var total int64
	block, least := make([]byte, p.block), 1
	if p.whole {
		least = len(block)
	}
	_, err := io.CopyN(io.Discard, in, p.skip*p.block)
	for err == nil && read.whole+read.partial != p.count {
		var n int
		n, err = io.ReadAtLeast(in, block, least)
		read.add(n, p.block)
		n, writeErr := out.Write(block[:n])
		written.add(n, p.block)
		total += int64(n)
		if c.fail(writeErr, "error writing '%s'", cmp.Or(p.out, "standard output")) {
			break
		}
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		c.fail(ignoreEOF(err), "error reading '%s'", p.in)
	}
	if !p.quietly {
		fmt.Fprintf(c.stderr, "%d+%d records in\n%d+%d records out\n%d bytes copied\n", read.whole, read.partial, written.whole, written.partial, total)
	}
}
