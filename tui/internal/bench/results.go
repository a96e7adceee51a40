package bench

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/engine/radius"
	"blastlab/tui/internal/ui"
)

// row is one scenario as the list shows it.
type row struct {
	scenario engine.Scenario
	result   engine.Result
	measured bool
	// other is the verdict in the contrast, if contrasted is true.
	other      engine.Verdict
	contrasted bool
}

func (r row) changed() bool { return r.measured && r.contrasted && r.other != r.result.Verdict }

// flipped reports a change from one measured verdict to another. Other changes
// can come from a busy machine as well as from a flag.
func (r row) flipped() bool { return r.changed() && r.other.Measured() && r.result.Verdict.Measured() }

func (r row) look() ui.Look {
	if !r.measured {
		return ui.Pending
	}
	return ui.LookOf(r.result.Verdict)
}

// allRows returns a row for each scenario, in the catalogue's order.
func (s *Screen) allRows() []row {
	rows := make([]row, len(s.shared.Catalogue))
	for i, scenario := range s.shared.Catalogue {
		r := &rows[i]
		r.scenario = scenario
		r.result, r.measured = s.run.result(scenario.ID)
		other, have := s.contrast().result(scenario.ID)
		r.other, r.contrasted = other.Verdict, have
	}
	return rows
}

// group is the attacks on one zone, or the tasks.
type group struct {
	title string
	rows  []row
	open  bool
}

const tasksTitle = "Tasks"

func groupTitle(s engine.Scenario) string {
	if s.Kind == engine.Task {
		return tasksTitle
	}
	return radius.Title(s.Zone)
}

// groups returns the rows that pass the filter. Neither a group's place nor a
// row's depends on a verdict, so a toggle moves nothing.
func (s *Screen) groups() []group {
	byTitle := map[string][]row{}
	for _, r := range s.allRows() {
		title := groupTitle(r.scenario)
		if s.list.filter.Match(r.scenario.ID, r.scenario.Title, r.scenario.Group, title, r.look().Word) {
			byTitle[title] = append(byTitle[title], r)
		}
	}
	var titles []string
	for _, zone := range engine.Zones() {
		titles = append(titles, radius.Title(zone))
	}
	var groups []group
	for _, title := range append(titles, tasksTitle) {
		if rows := byTitle[title]; len(rows) > 0 {
			groups = append(groups, group{title, rows, s.list.isOpen(title)})
		}
	}
	return groups
}

// item is what the cursor can be on: a group's heading, or with a scenario one of its rows.
type item struct{ group, scenario string }

func itemsOf(groups []group) (items []item) {
	for _, g := range groups {
		items = append(items, item{group: g.title})
		for _, r := range g.rows {
			if g.open {
				items = append(items, item{g.title, r.scenario.ID})
			}
		}
	}
	return items
}

// resultList is the right panel.
type resultList struct {
	cursor ui.Cursor
	filter ui.Filter
	chosen item
	// opened holds the groups that the user has folded or unfolded. The others are open if roomy.
	opened map[string]bool
	roomy  bool
}

func (l *resultList) isOpen(title string) bool {
	open, set := l.opened[title]
	return l.filter.On() || open || !set && l.roomy
}

// place puts the cursor on the chosen item, else on its group, else on the first row or heading.
func (l *resultList) place(items []item) item {
	l.cursor.Index = 0
	for _, match := range []func(item) bool{
		func(it item) bool { return it == l.chosen && (it.scenario != "" || !l.filter.On()) },
		func(it item) bool { return it.group == l.chosen.group && !l.filter.On() },
		func(it item) bool { return it.scenario != "" },
	} {
		if i := slices.IndexFunc(items, match); i >= 0 {
			l.cursor.Index = i
			break
		}
	}
	if len(items) == 0 {
		return item{}
	}
	return items[l.cursor.Index]
}

func (l *resultList) key(env *ui.Env, msg tea.KeyMsg, groups []group) bool {
	items := itemsOf(groups)
	if l.filter.On() {
		// Nothing folds while the list is filtered, so the headings are passed over.
		items = slices.DeleteFunc(items, func(it item) bool { return it.scenario == "" })
	}
	l.place(items)
	if !l.cursor.Key(msg, len(items)) {
		return l.filter.Key(env, msg)
	}
	if len(items) > 0 {
		l.chosen = items[l.cursor.Index]
	}
	return true
}

// foldAll folds every group, or unfolds them all if none is open.
func (l *resultList) foldAll(groups []group) {
	open := !slices.ContainsFunc(groups, func(g group) bool { return g.open })
	for _, g := range groups {
		l.opened[g.title] = open
	}
}

// selection returns the group under the cursor, and the row unless the cursor is on the heading.
func (s *Screen) selection() (g group, r row, onRow bool) {
	groups := s.groups()
	at := s.list.place(itemsOf(groups))
	for _, g := range groups {
		if g.title != at.group {
			continue
		}
		if i := slices.IndexFunc(g.rows, func(r row) bool { return r.scenario.ID == at.scenario }); i >= 0 {
			return g, g.rows[i], true
		}
		return g, row{}, false
	}
	return group{}, row{}, false
}

// notable returns the rows worth naming in little room: those that flip, then the worst news.
func notable(rows []row) []row {
	rank := func(r row) int {
		switch {
		case r.flipped():
			return 0
		case r.result.Verdict.Measured():
			return 1
		}
		return 2
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.measured || r.result.Verdict.Good() && !r.flipped() })
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(rank(a), rank(b)) })
	return rows
}

// subjectRow returns the row that enter and the evidence are about. From the
// flags, that is the first one that the flag flips.
func (s *Screen) subjectRow() (row, bool) {
	g, r, onRow := s.selection()
	if !s.onList && !s.list.filter.On() {
		if rows := notable(s.allRows()); len(rows) > 0 && (rows[0].flipped() || !onRow) {
			return rows[0], true
		}
	}
	if onRow {
		return r, true
	}
	rows := append(notable(g.rows), g.rows...)
	if len(rows) == 0 {
		return row{}, false
	}
	return rows[0], true
}

func (s *Screen) openEvidence() {
	switch r, found := s.subjectRow(); {
	case s.run.err != nil:
		s.shared.Fail("Nothing was measured", s.run.err)
	case !found:
	case r.measured:
		s.shared.Open(s.shared.Theme.EvidenceDialog(r.scenario, r.result))
	default:
		s.shared.Notify(ui.Plain, r.scenario.Title+" is still being measured.")
	}
}

// enter folds or unfolds a group, or plays an attack.
func (s *Screen) enter() {
	if g, _, onRow := s.selection(); s.onList && !onRow && s.run.err == nil {
		s.list.opened[g.title] = !g.open
		s.list.chosen = item{group: g.title}
		return
	}
	s.watchSubject()
}

func (s *Screen) watchSubject() {
	switch r, found := s.subjectRow(); {
	case s.run.err != nil:
		s.openEvidence()
	case found:
		s.watch(r.scenario)
	}
}
