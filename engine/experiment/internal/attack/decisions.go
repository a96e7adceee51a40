package attack

import (
	"slices"
	"sync"

	"blastlab/engine/harness"
)

// maxDecisions bounds what one cell keeps.
const maxDecisions = 256

// decisions hands the harness's events to the cells that are running.
type decisions struct {
	mu      sync.Mutex
	readers []*[]harness.Event
}

func (d *decisions) record(event harness.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, events := range d.readers {
		if len(*events) < maxDecisions {
			*events = append(*events, event)
		}
	}
}

// collect gathers events until stop, which returns them.
func (d *decisions) collect() (stop func() []harness.Event) {
	events := new([]harness.Event)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.readers = append(d.readers, events)
	return func() []harness.Event {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.readers = slices.DeleteFunc(d.readers, func(reader *[]harness.Event) bool { return reader == events })
		return *events
	}
}
