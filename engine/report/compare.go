package report

import (
	"fmt"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/report/internal/page"
	"blastlab/engine/text"
)

const notRun = "not-run"

// Difference is a scenario on which the columns of a comparison disagree.
type Difference struct {
	Scenario string `json:"scenario"`
	// Verdicts has one for each column, or "not-run".
	Verdicts []string `json:"verdicts"`
	// Behind names the setting behind the difference.
	Behind string `json:"behind"`
	// Measured is true if an experiment showed that. Otherwise Behind lists
	// what differs between the columns on the scenario's surface.
	Measured bool `json:"measured"`
}

// Differences returns the scenarios on which the columns disagree.
func Differences(m engine.Matrix) []Difference {
	var differences []Difference
	for _, row := range scenariosOf(m) {
		if !differs(m, row.Scenario, true) {
			continue
		}
		d := Difference{Scenario: row.Scenario, Behind: m.Attribution[row.Scenario].Sentence}
		for _, cell := range verdictCells(m.Columns, row.Scenario) {
			if cell.Result == nil {
				d.Verdicts = append(d.Verdicts, notRun)
			} else {
				d.Verdicts = append(d.Verdicts, cell.Result.Verdict.String())
			}
		}
		if d.Measured = d.Behind != ""; !d.Measured {
			d.Behind = suspects(m, row)
		}
		differences = append(differences, d)
	}
	return differences
}

// suspects says what could lie behind a difference, from the reports alone.
func suspects(m engine.Matrix, row engine.Result) string {
	var causes []string
	var measured engine.Matrix
	for _, column := range m.Columns {
		switch result, ran := column.Result(row.Scenario); {
		case !ran:
			causes = append(causes, "not run in "+columnName(column))
		case !result.Verdict.Measured():
			causes = append(causes, columnName(column)+": "+evidence(result))
		default:
			measured.Columns = append(measured.Columns, column)
		}
	}
	if !differs(measured, row.Scenario, false) {
		return strings.Join(causes, "; ")
	}
	var settings []string
	for _, flag := range engine.Flags() {
		if row.Surface == "" || slices.Contains(flag.Surfaces, row.Surface) {
			settings = append(settings, varying(measured.Columns, func(r engine.Report) string { return placed(r, flag.ID) })...)
		}
	}
	settings = append(settings, varying(measured.Columns, func(r engine.Report) string { return "provider " + r.Provider })...)
	if len(settings) == 0 {
		settings = varying(measured.Columns, func(r engine.Report) string { return otherSettings(r, row.Surface) })
	}
	if len(settings) == 0 {
		settings = varying(measured.Columns, flagList)
	}
	if len(settings) == 0 {
		settings = varying(measured.Columns, environment)
	}
	if len(settings) == 0 {
		return strings.Join(append(causes, "no recorded setting differs"), "; ")
	}
	return strings.Join(append(causes, "differs in "+strings.Join(settings, ", ")), "; ")
}

// varying returns each non-empty value with the columns that have it, unless all agree.
// What follows a tab in a value says where it is set, and is not compared.
func varying(columns []engine.Report, of func(engine.Report) string) (described []string) {
	var values []string
	holders := map[string][]string{}
	for _, column := range columns {
		value, where, _ := strings.Cut(of(column), "\t")
		values = appendNew(values, value)
		holders[value] = append(holders[value], columnName(column)+where)
	}
	for _, value := range values {
		if value != "" && len(values) > 1 {
			described = append(described, fmt.Sprintf("%s (%s)", value, text.List(holders[value], "and")))
		}
	}
	return described
}

// placed returns a flag's value, and the line of the file that sets it.
func placed(r engine.Report, id string) string {
	value := choice(r, id)
	for _, s := range r.Settings {
		switch {
		case s.Flag != id || s.Line == 0:
		case value != "" && s.Status != engine.SettingIrrelevant:
			return fmt.Sprintf("%s\t line %d", value, s.Line)
		case s.Status == engine.SettingDecoy:
			// Such as a mount of ~/.ssh, which is less than the flag.
			return fmt.Sprintf("%s\t line %d", spelled(s), s.Line)
		}
	}
	return value
}

// otherSettings returns what a file sets on a surface, for when its flags tell nothing.
func otherSettings(r engine.Report, surface engine.Surface) string {
	var settings []string
	for _, s := range r.Settings {
		if slices.Contains(s.Surfaces, surface) {
			settings = append(settings, spelled(s))
		}
	}
	return strings.Join(settings, ", ")
}

func comparePage(m engine.Matrix) page.Page {
	var names []string
	for _, column := range m.Columns {
		names = append(names, columnName(column))
	}
	differences, rows := Differences(m), scenariosOf(m)
	p := page.Page{
		Title: "Comparison of " + text.List(names, "and"),
		Lead:  []string{fmt.Sprintf("They differ on %d of %s.", len(differences), count(len(rows), "scenario"))},
	}
	different := page.Section{Heading: "Differences", Columns: slices.Concat([]string{"Scenario"}, names, []string{"Behind it"})}
	for _, d := range differences {
		different.AddRow(slices.Concat([]page.Cell{page.Text(d.Scenario)}, verdictCells(m.Columns, d.Scenario), []page.Cell{page.Text(d.Behind)})...)
	}
	same := page.Section{Heading: "The same in all", Columns: slices.Concat([]string{"Scenario"}, names)}
	for _, row := range rows {
		if !differs(m, row.Scenario, true) {
			same.AddRow(append([]page.Cell{page.Text(row.Scenario)}, verdictCells(m.Columns, row.Scenario)...)...)
		}
	}
	p.Add(different)
	p.Add(same)
	for _, column := range m.Columns {
		items := []string{tally(column)}
		if column.Radius != "" {
			items = append(items, "Blast radius: "+column.Radius)
		}
		items = append(items, "Flags: "+flagList(column), "Measured on "+environment(column))
		p.Add(page.Section{Heading: columnName(column), Items: slices.Concat(items, unapplied(column), notes(column))})
		p.Add(settingsSection("Settings of "+columnName(column), column.Settings))
	}
	return p
}
