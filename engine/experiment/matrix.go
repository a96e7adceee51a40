package experiment

import (
	"context"
	"slices"

	"blastlab/engine"
)

const pairPrefix = engine.ColumnPair + "openers+"

// Matrix finds which flag does what. It measures bare, each of the
// configuration's flags and each exposure alone, the whole configuration, and
// the configuration without each flag. Attacks that only some flag opens are
// then measured under the openers plus each other flag.
func (l *Lab) Matrix(ctx context.Context, config engine.Config, scenarios engine.Catalogue, watch Watch) (engine.Matrix, error) {
	if l.info.Unconfined {
		return engine.Matrix{}, &engine.InputError{
			Cause: "provider " + l.info.ID + " ignores flags, so every column of a matrix would be the same",
			Cure:  "choose one with a sandbox; `blastlab list providers` shows them",
		}
	}
	grid := grid{lab: l, reporter: &reporter{watch: watch}}
	bare := engine.Config{Name: "bare", Posture: config.Posture, AllowHostAccess: config.AllowHostAccess}
	bare.Scope.Denied = config.Scope.Denied
	alone := config.Choices()
	for _, flag := range engine.Flags() {
		if _, on := config.Choice(flag.ID); flag.Group == engine.GroupExposure && !on {
			alone = append(alone, engine.Choice{ID: flag.ID})
		}
	}
	grid.add(engine.ColumnBare, bare, scenarios)
	for _, choice := range alone {
		grid.add(engine.ColumnOnly+choice.ID, bare.With(choice), scenarios)
	}
	grid.add(engine.ColumnFull, config, scenarios)
	for _, id := range config.FlagIDs() {
		grid.add(engine.ColumnWithout+id, config.Without(id), scenarios)
	}
	if err := grid.measure(ctx); err != nil {
		return engine.Matrix{}, err
	}

	openers, opened := findOpened(grid.reports(), alone, scenarios)
	for _, choice := range alone {
		if flag, _ := engine.LookupFlag(choice.ID); len(opened) > 0 && !flag.Widens && !slices.Contains(openers, choice) {
			grid.add(pairPrefix+choice.ID, bare.With(openers...).With(choice), opened)
		}
	}
	if err := grid.measure(ctx); err != nil {
		return engine.Matrix{}, err
	}
	reports := grid.reports()
	return engine.Matrix{Format: engine.Format, Columns: reports, Attribution: Attribute(reports)}, nil
}

// findOpened returns the flags that alone open some attack, and those attacks.
func findOpened(columns []engine.Report, alone []engine.Choice, scenarios engine.Catalogue) (openers []engine.Choice, opened engine.Catalogue) {
	attribution := Attribute(columns)
	var ids []string
	for _, scenario := range scenarios {
		if opens := attribution[scenario.ID].Opens; len(opens) > 0 {
			ids, opened = append(ids, opens...), append(opened, scenario)
		}
	}
	return slices.DeleteFunc(slices.Clone(alone), func(choice engine.Choice) bool { return !slices.Contains(ids, choice.ID) }), opened
}

// grid is a growing list of columns on one lab.
type grid struct {
	lab      *Lab
	reporter *reporter
	columns  []*column
	measured int
	err      error
}

func (g *grid) add(id string, config engine.Config, scenarios engine.Catalogue) {
	if g.err == nil {
		var c *column
		c, g.err = g.lab.newColumn(id, config, scenarios, g.reporter)
		g.columns = append(g.columns, c)
	}
}

// measure fills the columns added since it was last called.
func (g *grid) measure(ctx context.Context) error {
	fresh := g.columns[g.measured:]
	if g.measured = len(g.columns); g.err != nil || len(fresh) == 0 {
		return g.err
	}
	g.reporter.columns(ctx, g.columns)
	return g.lab.measure(ctx, fresh...)
}

func (g *grid) reports() []engine.Report {
	reports := make([]engine.Report, len(g.columns))
	for i, c := range g.columns {
		reports[i] = c.report()
	}
	return reports
}
