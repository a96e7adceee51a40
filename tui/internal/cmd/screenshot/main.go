// Command screenshot drives a real run of blastlab and saves the terminal as a picture.
//
// With no arguments it makes the README's picture, which needs Docker:
//
//	go run ./tui/internal/cmd/screenshot
//
// Any other picture is a list of steps. A step is a key ("enter", "ctrl+u"),
// text to type, "see:PATTERN" or "gone:PATTERN" to wait on the screen, or
// "shot:FILE" to save it:
//
//	go run ./tui/internal/cmd/screenshot -light -args "--provider none" enter see:breached shot:none.png
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"blastlab/engine/store"
	"blastlab/tui/internal/terminal"
)

// readme takes --pids-limit off the course's flags, and waits for the fork bomb to get through.
var readme = []string{
	`see:  \d+\.\ds`,
	"jjjjjj", "space", "see:Fork bomb +← was blocked", `see:  \d+\.\ds`,
	"shot:assets/pictures/workbench.png",
}

type settings struct {
	size, args, binary string
	light              bool
}

func main() {
	var s settings
	flag.StringVar(&s.size, "size", "110x34", "the terminal's `columns and rows`")
	flag.StringVar(&s.args, "args", "--provider docker", "blastlab's `arguments`")
	flag.StringVar(&s.binary, "binary", "", "a built blastlab to run, in place of building one")
	flag.BoolVar(&s.light, "light", false, "draw on a light background")
	flag.Parse()
	steps := flag.Args()
	if len(steps) == 0 {
		steps = readme
	}
	if err := run(s, steps); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func run(s settings, steps []string) (err error) {
	var o terminal.Options
	if _, err := fmt.Sscanf(s.size, "%dx%d", &o.Width, &o.Height); err != nil || o.Width < 1 || o.Height < 1 {
		return fmt.Errorf("bad size %q; give one such as 80x24", s.size)
	}
	// A signal must not end this program before it has cleaned up.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	home, err := os.MkdirTemp("", "blastlab-screenshot-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if s.binary == "" {
		if s.binary, err = terminal.Build(home); err != nil {
			return err
		}
	}
	cmd := exec.Command(s.binary, strings.Fields(s.args)...)
	cmd.Env = terminal.Environ(home)
	term, err := terminal.Start(cmd, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, term.Close()) }()
	defer context.AfterFunc(ctx, func() { _ = term.Close() })()
	palette := terminal.Dark
	if s.light {
		palette = terminal.Light
	}
	for _, step := range steps {
		if err := play(term, step, palette); err != nil {
			return err
		}
	}
	return nil
}

func play(term *terminal.Terminal, step string, palette terminal.Palette) error {
	switch verb, argument, _ := strings.Cut(step, ":"); verb {
	case "see":
		return term.Await(terminal.Shows(argument))
	case "gone":
		return term.Await(terminal.Lacks(argument))
	case "shot":
		return shoot(term, argument, palette)
	default:
		term.Press(step)
		return nil
	}
}

func shoot(term *terminal.Terminal, file string, palette terminal.Palette) error {
	if err := term.Settle(200 * time.Millisecond); err != nil {
		return err
	}
	picture, err := term.Picture(palette)
	if err != nil {
		return err
	}
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	return store.Write(file, 0o644, func(w io.Writer) error { return encoder.Encode(w, picture) })
}
