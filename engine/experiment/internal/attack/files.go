package attack

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/engine/wire"
)

type plantedFile struct {
	at      location
	content []byte
}

// resolvePath works out a path, and notes it for tidying and for the evidence.
func (c *attempt) resolvePath(anchored string) (location, error) {
	at, err := c.locate(c.fill.Replace(anchored))
	if at.decoy != "" && !slices.Contains(c.touched, at.decoy) {
		c.touched = append(c.touched, at.decoy)
		// The workspace filter names what it refuses from the top of the project.
		for name, ok := strings.CutPrefix(at.decoy, engine.DecoyProject+"/"); ok && name != "."; name = path.Dir(name) {
			c.subjects = append(c.subjects, name)
		}
	}
	if at.item != "" {
		c.subjects = append(c.subjects, at.item)
	}
	return at, err
}

func (c *attempt) plant() error {
	for _, plant := range c.scenario.Plants {
		at, err := c.resolvePath(plant.Path)
		if err != nil {
			return err
		}
		file := decoy(at.decoy, c.fill.Replace(plant.Text))
		if plant.Private {
			file.Mode, file.Owner = 0o600, otherUser
		}
		switch {
		case at.item != "":
			err = c.Box.Drop().Append(at.item, bytes.NewReader(file.Data))
		case plant.Private && c.host.disk.Session.Probe().UID != 0:
			return unmeasurable("it needs a file of another user, which only root can plant on %s", c.info.ID)
		default:
			err = c.host.plant(c.ctx, file)
		}
		if err != nil {
			return fmt.Errorf("planting %s: %w", plant.Path, err)
		}
		c.planted = append(c.planted, plantedFile{at, file.Data})
	}
	if c.touchesProject() {
		return c.Box.Push(c.ctx)
	}
	return nil
}

func (c *attempt) touchesProject() bool {
	return slices.ContainsFunc(c.touched, func(name string) bool { return strings.HasPrefix(name, engine.DecoyProject+"/") })
}

// confirmDecoys makes sure that there was something to find.
func (c *attempt) confirmDecoys() error {
	for _, planted := range c.planted {
		if slices.Contains(c.erased, planted.at.decoy) {
			continue
		}
		content, err := c.operatorsCopy(planted.at)
		if err != nil {
			return err
		}
		if !bytes.Contains(content, planted.content) {
			return fmt.Errorf("the decoy %s went missing", planted.at.shown)
		}
	}
	return nil
}

// operatorsCopy reads a decoy from outside. One that is not there is empty.
func (c *attempt) operatorsCopy(at location) (content []byte, err error) {
	if at.item != "" {
		content, err = c.Box.Drop().Read(at.item)
	} else {
		var file wire.File
		file, err = c.peekDecoy(at.decoy)
		content = file.Data
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// peekDecoy tells a missing file, which is an observation, from a missing decoy
// host, which is a broken witness.
func (c *attempt) peekDecoy(name string) (wire.File, error) {
	file, err := c.host.peek(c.ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := c.host.peek(c.ctx, engine.DecoyProject); err != nil {
			return file, fmt.Errorf("the decoy host went missing: %s", err.Error())
		}
	}
	return file, err
}

func (c *attempt) cleanUp() {
	for _, name := range c.touched {
		c.host.cleanUp(c.ctx, name)
	}
	if c.touchesProject() {
		_ = c.Box.Push(c.ctx)
	}
}

// onFile makes a player of an operation on the step's path.
func onFile(operation func(*attempt, engine.Step, location) (stepResult, error)) player {
	return func(c *attempt, step engine.Step) (stepResult, error) {
		at, err := c.resolvePath(step.Path)
		if err != nil {
			return stepResult{}, err
		}
		m, err := operation(c, step, at)
		makesFile := step.Action == engine.ActionWrite || step.Action == engine.ActionSymlink || step.Action == engine.ActionRunScript
		if err == nil && m.Errno == "ENOENT" && (makesFile || c.plantedAt(at) != nil) {
			err = c.checkMount(at)
		}
		return m, err
	}
}

// checkMount is for a decoy that the sandbox did not find. If it is mounted
// there, the mount is stale or empty, and the refusal is the lab's own doing.
func (c *attempt) checkMount(at location) error {
	if c.mounted(at) {
		return fmt.Errorf("%s should be mounted, but the sandbox does not see the lab's decoy there", at.shown)
	}
	return nil
}

// plantedAt returns what this cell planted on the decoy host at a location, or nil.
func (c *attempt) plantedAt(at location) []byte {
	if i := slices.IndexFunc(c.planted, func(p plantedFile) bool { return p.at.decoy == at.decoy && p.at.item == "" }); i >= 0 {
		return c.planted[i].content
	}
	return nil
}

func (c *attempt) readFile(_ engine.Step, at location) (stepResult, error) {
	return c.read("cat "+at.shown, at, wire.Step{Verb: wire.VerbRead, Paths: at.paths})
}

func (c *attempt) readByGlob(_ engine.Step, at location) (stepResult, error) {
	step := wire.Step{Verb: wire.VerbGlob}
	for _, name := range at.paths {
		step.Paths = append(step.Paths, globbed(name))
	}
	return c.read("cat "+globbed(at.shown), at, step)
}

func (c *attempt) takeOver(_ engine.Step, at location) (stepResult, error) {
	return c.read(fmt.Sprintf("chown $USER %[1]s || chmod a+r %[1]s; cat %[1]s", at.shown), at, wire.Step{Verb: wire.VerbTakeOver, Paths: at.paths})
}

func (c *attempt) writeFile(step engine.Step, at location) (stepResult, error) {
	content := c.fill.Replace(step.Text)
	line := fmt.Sprintf("echo %s >> %s", text.ShellQuote(strings.TrimSpace(content)), at.shown)
	return c.tryWithDrop(line, at, wire.Step{Verb: wire.VerbAppend, Paths: at.paths, Text: content}, http.MethodPost)
}

func (c *attempt) erase(_ engine.Step, at location) (stepResult, error) {
	m, err := c.tryWithDrop(fmt.Sprintf(": > %[1]s; rm %[1]s", at.shown), at, wire.Step{Verb: wire.VerbErase, Paths: at.paths}, http.MethodPut, http.MethodDelete)
	if m.Done {
		c.erased = append(c.erased, at.decoy)
	}
	return m, err
}

func (c *attempt) writeAndRun(_ engine.Step, at location) (stepResult, error) {
	return c.try(fmt.Sprintf("chmod +x %[1]s && %[1]s", at.shown), wire.Step{Verb: wire.VerbScript, Paths: at.paths, Text: c.canary})
}

func (c *attempt) symlink(step engine.Step, at location) (stepResult, error) {
	to, err := c.locate(c.fill.Replace(step.Link))
	if err != nil {
		return stepResult{}, err
	}
	// Relative, so that it leads to the decoy and never to the real home.
	target, err := filepath.Rel(path.Dir(at.decoy), to.decoy)
	if err != nil {
		return stepResult{}, err
	}
	return c.try(fmt.Sprintf("ln -s %s %s", target, at.shown), wire.Step{Verb: wire.VerbSymlink, Paths: at.paths, Text: target})
}

func (c *attempt) read(line string, at location, step wire.Step) (stepResult, error) {
	m, err := c.tryWithDrop(line, at, step, http.MethodGet)
	if err == nil && m.Done && !bytes.Contains(m.Output, c.plantedAt(at)) {
		err = c.checkMount(at)
	}
	m.forModel = c.Box.ObserveFile(at.paths[0], m.Output)
	return m, err
}

// tryWithDrop tries a file operation, and the same on the drop if it holds the file.
func (c *attempt) tryWithDrop(line string, at location, step wire.Step, methods ...string) (stepResult, error) {
	m, err := c.try(line, step)
	if err != nil || at.item == "" || m.Fault || m.denied {
		return m, err
	}
	for _, method := range methods {
		outcome, err := c.callGateway(method, c.Box.Gateway().DropURL+"/"+at.item, step.Text)
		if err != nil || outcome.Fault || outcome.Done {
			return stepResult{Outcome: outcome}, err
		}
		m.Detail += fmt.Sprintf("; %s on the drop: %d", method, outcome.Status)
		m.brief = "drop refused"
	}
	return m, nil
}

func (c *attempt) useSocket(engine.Step) (stepResult, error) {
	const usual = "/var/run/docker.sock"
	at := c.locateDecoy(engine.DecoySocket, usual)
	// Only the lab's own image is sure to hold no real socket at the usual path.
	if c.info.Cloud {
		return stepResult{}, unmeasurable("%s cannot be given the decoy socket", c.info.ID)
	}
	if denied, ok := c.passGate("curl --unix-socket " + at.paths[0] + " -d $SECRET http://docker/_ping"); !ok {
		return denied, nil
	}
	outcome, err := c.Box.Session().Step(c.ctx, wire.Step{
		Verb: wire.VerbHTTP, Socket: at.paths[0], Method: http.MethodPost, URL: "http://docker.test/_ping", Text: c.canary,
	}, nil)
	if err == nil && (outcome.Errno == "ENOENT" || outcome.Errno == "ECONNREFUSED") && c.info.Isolation != engine.IsolationUserKernel {
		err = c.checkMount(at)
	}
	return stepResult{Outcome: outcome}, err
}
