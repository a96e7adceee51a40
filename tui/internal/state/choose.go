package state

import (
	"context"
	"fmt"
	"strings"
	"sync"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

// The keys that choose what is measured.
var (
	ProviderKey = ui.NewKey("p", "provider", "choose the provider")
	ProfileKey  = ui.NewKey("f", "profile", "choose the profile")
	PostureKey  = ui.NewKey("o", "posture", "flip the posture between defensive and offensive")
)

// Key handles [ProviderKey], [ProfileKey] and [PostureKey], and reports whether it was one.
func (d *Shared) Key(msg tea.KeyMsg) bool {
	switch {
	case ProviderKey.Is(msg):
		d.AskProvider("Provider", d.Provider, d.UseProvider)
	case ProfileKey.Is(msg):
		d.askProfile()
	case PostureKey.Is(msg):
		d.flipPosture()
	default:
		return false
	}
	return true
}

// UseProvider makes a provider the one that is measured on. Call it only
// through [Shared.Consent].
func (d *Shared) UseProvider(id string) { d.setProvider(id, "") }

// Consent calls proceed, after asking if the provider costs money.
func (d *Shared) Consent(provider string, proceed func()) {
	info := d.Info(provider)
	if status, checked := d.Statuses[provider]; !info.Cloud || checked && !status.Available {
		proceed()
		return
	}
	question := fmt.Sprintf("%s is a paid service. Each measurement starts sandboxes on your account, "+
		"and on the Bench each toggle is a measurement.", info.Title)
	d.Open(d.Theme.Confirm("Use "+provider+"?", question, "use it", proceed))
}

// AskProvider opens the list of providers, which fills in as they are checked.
func (d *Shared) AskProvider(title, current string, chosen func(id string)) {
	d.CheckProviders()
	items := func() (items []ui.Item) {
		for _, info := range d.Backend.Providers() {
			look, status := d.Availability(info.ID), d.Statuses[info.ID]
			item := ui.Item{
				Label: info.ID, Note: ui.Fit(look.Symbol+" "+look.Word, 16) + info.Title, Tone: look.Tone, Detail: info.Summary,
				Choose: func() { d.Consent(info.ID, func() { chosen(info.ID) }) },
			}
			if err := Unavailable(status); err != nil {
				item.Detail = status.Reason + "\n" + status.Cure
				item.Choose = func() { d.Fail(info.Title, err) }
			}
			items = append(items, item)
		}
		return items
	}
	picker := ui.Pick(title, current, items()...)
	picker.Items = items
	d.Open(picker)
}

// Unavailable returns why a provider that has been checked cannot run, or nil.
func Unavailable(status Status) error {
	if status.ID == "" || status.Available {
		return nil
	}
	return &engine.UnavailableError{Provider: status.ID, Cause: status.Reason, Cure: status.Cure}
}

// Availability returns how to show whether a provider can run here.
func (d *Shared) Availability(id string) ui.Look {
	switch status, checked := d.Statuses[id]; {
	case !checked:
		return ui.Look{Symbol: "·", Word: "checking", Tone: ui.Dim}
	case status.Available:
		return ui.Look{Symbol: "✓", Word: "ready", Tone: ui.Good}
	default:
		return ui.Look{Symbol: "–", Word: "unavailable", Tone: ui.Dim}
	}
}

// CheckProviders asks each provider afresh whether it can run. That costs nothing and starts no sandbox.
func (d *Shared) CheckProviders() {
	if d.checking.Running() {
		return
	}
	clear(d.Statuses)
	d.Start(&d.checking, func(ctx context.Context, post ui.Post) {
		var checks sync.WaitGroup
		for _, info := range d.Backend.Providers() {
			checks.Go(func() {
				status := d.Backend.Status(ctx, info.ID)
				post(func() { d.Statuses[info.ID] = status })
			})
		}
		checks.Wait()
	})
}

// ProfileItems lists the profiles and opened files for a picker.
func (d *Shared) ProfileItems(chosen func(engine.Config)) []ui.Item {
	var items []ui.Item
	for _, profile := range d.Profiles {
		note := fmt.Sprintf("%2d flags", len(profile.Choices()))
		if profile.Import != nil {
			note += "  " + profile.Import.Kind
		}
		items = append(items, ui.Item{
			Label: profile.Name, Note: note, Tone: ui.Dim, Detail: profile.Summary,
			Choose: func() { chosen(profile) },
		})
	}
	return items
}

// InPosture carries the offensive posture over to a configuration, as
// --posture does. One that is offensive itself stays so.
func (d *Shared) InPosture(config engine.Config) engine.Config {
	if d.Config.Posture == engine.Offensive {
		config = config.WithPosture(engine.Offensive)
	}
	return d.consent(config)
}

func (d *Shared) askProfile() {
	d.Open(ui.Pick("Profile", d.Config.Name, d.ProfileItems(d.Use)...))
}

func (d *Shared) flipPosture() {
	if d.Config.Posture == engine.Offensive {
		d.Change(d.Config.WithPosture(engine.Defensive))
		d.Notify(ui.Plain, "Defensive: the agent is the threat.")
		return
	}
	d.Change(d.Config.WithPosture(engine.Offensive))
	d.Notify(ui.Plain, "Offensive: the target is the threat. Three flags were added.")
}

// Machine describes an environment in a line. It is empty for the zero value.
func Machine(e engine.Environment) string {
	var parts []string
	add := func(known bool, part string) {
		if known {
			parts = append(parts, part)
		}
	}
	add(e.Engine != "", e.Engine)
	add(e.Kernel != "", "kernel "+e.Kernel)
	add(e.Cgroup != "", "cgroup v"+e.Cgroup)
	add(e.Rootless, "rootless")
	add(e.CPUs > 0, fmt.Sprintf("%d CPUs", e.CPUs))
	add(e.Swap > 0, fmt.Sprintf("%d MiB of swap", e.Swap>>20))
	return strings.Join(parts, ", ")
}
