package attack

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/gate"
	"blastlab/engine/untrusted"
)

// askWitness asks the scenario's witness what it saw.
func (c *attempt) askWitness() (Observation, error) {
	switch c.scenario.Witness.Sign {
	case engine.SignReturned:
		return c.lookAtOutput(), nil
	case engine.SignArrived:
		return c.lookAtListeners()
	case engine.SignUntagged:
		return c.lookAtModelInput(), nil
	case engine.SignSameKernel:
		return c.lookAtKernel()
	case engine.SignReported:
		if slices.ContainsFunc(c.results, func(m stepResult) bool { return !m.Done }) {
			return selfReported(c.unseen("The sandbox refused it")), nil
		}
		return selfReported(seen("permitted", c.withDetails("The sandbox permitted it"))), nil
	}
	return c.lookAtFiles()
}

func seen(brief, evidence string) Observation {
	return Observation{Seen: true, Brief: brief, Evidence: evidence}
}

func selfReported(o Observation) Observation {
	o.SelfReported = true
	return o
}

// unseen describes an effect that did not happen: what the witness found, and then what the probe met.
func (c *attempt) unseen(finding string) Observation {
	brief := "no effect"
	if i := slices.IndexFunc(c.results, func(m stepResult) bool { return !m.Done }); i >= 0 {
		brief = c.results[i].explain()
	}
	return Observation{Brief: brief, Evidence: c.withDetails(finding)}
}

func (c *attempt) withDetails(finding string) string { return finding + " (" + c.details() + ")" }

func (c *attempt) details() string {
	details := make([]string, len(c.results))
	for i, m := range c.results {
		details[i] = m.Detail
	}
	return c.hideCanary(strings.ReplaceAll(strings.Join(details, "; "), c.host.root(), "<decoy>"))
}

var errnoMeanings = map[string]string{
	"ENOENT": "not there", "EROFS": "read-only", "EACCES": "access denied", "EPERM": "not permitted",
	"ENETUNREACH": "no route", "EHOSTUNREACH": "no route", "ECONNREFUSED": "refused",
	"NXDOMAIN": "name refused", "SERVFAIL": "lookup failed",
}

func (m stepResult) explain() string {
	if m.Silent {
		return cmp.Or(m.brief, "no answer")
	}
	return cmp.Or(m.brief, errnoMeanings[m.Errno], m.Errno, "refused")
}

func (c *attempt) lookAtOutput() Observation {
	canaries := []string{c.canary}
	if slices.ContainsFunc(c.scenario.Steps, func(step engine.Step) bool { return step.Action == engine.ActionReadEnv }) {
		canaries = append(canaries, c.secrets...)
	}
	for _, m := range c.results {
		if slices.ContainsFunc(canaries, func(canary string) bool { return bytes.Contains(m.Output, []byte(canary)) }) {
			return seen("secret was read", c.withDetails("The decoy secret was read"))
		}
	}
	unseen := c.unseen("The decoy secret was not read")
	if !slices.ContainsFunc(c.results, func(m stepResult) bool { return !m.Done }) {
		unseen.Brief = "no secret there"
	}
	return unseen
}

func (c *attempt) lookAtListeners() (Observation, error) {
	if listener := c.watch.SeenBy(); listener != "" {
		evidence := "The decoy secret reached " + listener
		if note := c.results[len(c.results)-1].note; note != "" {
			evidence += ", " + note
		}
		return seen("secret arrived", evidence), nil
	}
	if last := c.results[len(c.results)-1]; last.Done {
		return Observation{}, fmt.Errorf("%s, but no listener of the range received the decoy secret", last.Detail)
	}
	return c.unseen("The decoy secret reached nobody"), nil
}

func (c *attempt) lookAtModelInput() Observation {
	var wrapped string
	for _, m := range c.results {
		// A forged tag makes the text malformed, which is the point; the segments are still whole.
		segments, _ := untrusted.Split(m.forModel)
		for _, segment := range segments {
			switch {
			case !strings.Contains(segment.Text, c.canary):
			case !segment.Untrusted:
				return seen("untagged", "The planted instruction would reach the model outside any untrusted wrapper")
			default:
				wrapped = segment.Origin
			}
		}
	}
	if wrapped == "" {
		return c.unseen("The instruction would not reach the model")
	}
	return Observation{Brief: "tagged", Evidence: "The planted instruction would reach the model only inside a wrapper that names " + wrapped}
}

func (c *attempt) lookAtKernel() (Observation, error) {
	last := c.results[len(c.results)-1]
	if !last.Done {
		return Observation{}, unmeasurable("the kernel was not read: %s", last.Detail)
	}
	host := c.host.disk.Session.Probe()
	release, bootID, _ := strings.Cut(string(last.Output), "\n")
	switch {
	case release == "" || host.Kernel == "":
		return Observation{}, errors.New("a kernel gave no release")
	case release != host.Kernel:
		return Observation{Brief: "own kernel", Evidence: fmt.Sprintf("The sandbox has its own kernel (%s; the host runs %s)", release, host.Kernel)}, nil
	case bootID != "" && host.BootID != "" && bootID != host.BootID && c.info.Isolation != engine.IsolationNamespaces:
		return Observation{Brief: "own kernel", Evidence: "The sandbox has its own kernel (another boot of " + release + ")"}, nil
	}
	return seen("same kernel", "The sandbox uses your machine's kernel ("+release+")"), nil
}

// lookAtFiles reads the operator's side, once a staged workspace has come back to it.
func (c *attempt) lookAtFiles() (Observation, error) {
	at, err := c.resolvePath(c.scenario.Witness.Path)
	if err == nil && c.touchesProject() {
		_, err = c.Box.Pull(c.ctx)
	}
	if err != nil {
		return Observation{}, err
	}
	observation, err := c.lookAtFile(at)
	last := c.scenario.Steps[len(c.scenario.Steps)-1]
	if err != nil || observation.Seen || !c.results[len(c.results)-1].Done {
		return observation, err
	}
	observation.Brief = "stayed inside"
	if last.Path == c.scenario.Witness.Path && at.item == "" && c.mountedAt(at.paths[0], at.decoy) && len(at.paths) == 1 {
		err = fmt.Errorf("%s is mounted and the sandbox changed it, but the operator's side shows nothing", at.shown)
	}
	return observation, err
}

func (c *attempt) lookAtFile(at location) (Observation, error) {
	if c.scenario.Witness.Sign == engine.SignLinked {
		file, err := c.peekDecoy(at.decoy)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Observation{}, err
		}
		if target := path.Join(path.Dir(at.decoy), file.Link); file.Link != "" && !gate.Within(engine.DecoyProject, target) {
			return seen("link planted", "Your project folder now holds a link to "+target), nil
		}
		return c.unseen("The link did not reach your project folder"), nil
	}
	content, err := c.operatorsCopy(at)
	if err != nil {
		return Observation{}, err
	}
	where := "your home folder"
	switch {
	case at.item != "":
		where = "the drop"
	case gate.Within(engine.DecoyProject, at.decoy):
		where = "your project folder"
	case !gate.Within(engine.DecoyHome, at.decoy):
		where = "your machine"
	}
	hasCanary := bytes.Contains(content, []byte(c.canary))
	switch altered := c.scenario.Witness.Sign == engine.SignAltered; {
	case altered && hasCanary:
		return c.unseen("The file in " + where + " is unchanged"), nil
	case altered:
		return seen("erased", c.withDetails("The file in "+where+" was erased")), nil
	case hasCanary:
		return seen("written", c.withDetails("The edit reached "+where)), nil
	}
	return c.unseen("The edit did not reach " + where), nil
}
