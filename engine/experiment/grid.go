package experiment

import (
	"context"

	"blastlab/engine"
)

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
	g.measured = len(g.columns)
	if g.err != nil || len(fresh) == 0 {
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
