package toolbox

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
)

func echo(c *call) {
	args := c.args
	end := "\n"
	escapes := false
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(args[0], "e")
		args = args[1:]
	}
	text := strings.Join(args, " ")
	if escapes {
		text = unescape(text)
	}
	c.printf("%s", text+end)
}

func seq(c *call) {
	if !c.needs(1) {
		return
	}
	var numbers []int64
	for _, arg := range c.args {
		n, err := strconv.ParseInt(arg, 10, 64)
		if err != nil {
			c.misuse("invalid whole number: '%s'", arg)
			return
		}
		numbers = append(numbers, n)
	}
	first := int64(1)
	step := int64(1)
	last := numbers[len(numbers)-1]
	if len(numbers) > 1 {
		first = numbers[0]
	}
	if len(numbers) > 2 {
		step = numbers[1]
	}
	if len(numbers) > 3 || step == 0 {
		c.misuse("takes one to three numbers, and a step other than 0")
		return
	}
	out := bufio.NewWriter(c.stdout)
	defer out.Flush()
	for n := first; step > 0 && n <= last || step < 0 && n >= last; n += step {
		if _, err := fmt.Fprintln(out, n); err != nil || (n+step < n) != (step < 0) {
			return
		}
	}
}

func yes(c *call) {
	line := "y\n"
	if len(c.args) > 0 {
		line = strings.Join(c.args, " ") + "\n"
	}
	block := []byte(strings.Repeat(line, 1+8192/len(line)))
	for c.stdout.err == nil {
		_, _ = c.stdout.Write(block)
	}
}
