package toolbox

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

func sleep(c *call) {
	if !c.needs(1) {
		return
	}
	var seconds float64
	for _, arg := range c.args {
		number := strings.TrimRight(arg, "smhd")
		unit := map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[arg[len(number):]]
		n, err := strconv.ParseFloat(number, 64)
		if err != nil || unit == 0 || n < 0 || math.IsNaN(n) {
			c.misuse("invalid time interval '%s'", arg)
			return
		}
		seconds += n * unit
	}
	time.Sleep(duration(seconds))
}

// duration converts seconds, taking infinity for a century.
func duration(seconds float64) time.Duration {
	const century = 100 * 365 * 86400
	return time.Duration(min(seconds, century) * float64(time.Second))
}

func date(c *call) {
	now, format := time.Now(), "+%a %b %e %T %Z %Y"
	if c.opts.has("d") {
		digits, isEpoch := strings.CutPrefix(c.opts.last("d"), "@")
		seconds, err := strconv.ParseInt(digits, 10, 64)
		if !isEpoch || err != nil {
			c.misuse("invalid date '%s'", c.opts.last("d"))
			return
		}
		now = time.Unix(seconds, 0)
	}
	if c.opts.has("u") {
		now = now.UTC()
	}
	if len(c.args) > 0 {
		format = c.args[0]
	}
	if !strings.HasPrefix(format, "+") {
		c.misuse("invalid date '%s'", format)
		return
	}
	c.println(strftime(format[1:], now))
}

func strftime(format string, t time.Time) string {
	nanos := fmt.Sprintf("%09d", t.Nanosecond())
	pairs := []string{
		"%%", "%", "%n", "\n", "%t", "\t", "%s", strconv.FormatInt(t.Unix(), 10),
		"%N", nanos, "%3N", nanos[:3], "%6N", nanos[:6],
	}
	for verb, layout := range map[string]string{
		"%a": "Mon", "%A": "Monday", "%b": "Jan", "%B": "January", "%d": "02", "%D": "01/02/06", "%e": "_2",
		"%F": time.DateOnly, "%H": "15", "%I": "03", "%j": "002", "%m": "01", "%M": "04", "%p": "PM", "%R": "15:04",
		"%S": "05", "%T": time.TimeOnly, "%y": "06", "%Y": "2006", "%z": "-0700", "%Z": "MST",
	} {
		pairs = append(pairs, verb, t.Format(layout))
	}
	return strings.NewReplacer(pairs...).Replace(format)
}
